import { SLOT_SIZE } from "../../client/layout.js";
import type { Ref } from "../../client/types.js";
import { SgenError, show } from "../../platform/errors.js";
import { Ev } from "../../protocol/events.js";
import type { Frame, Handle, RootRange, RootSlot, Roots as RootCalls } from "../api/mutator.js";
import type { Core } from "../core.js";
import { Flag } from "../counters.js";
import type { Roots } from "../roots/roots.js";
import type { Checks } from "./checks.js";
import type { Inline } from "./inline.js";
import type { Session } from "./session.js";

/** A frame is its size times this, plus the index of its first word. */
const FRAME_STARTS = 2 ** 17;

/** The mutator's calls on roots of every kind. */
export function rootAccess(
  core: Core,
  roots: Roots,
  session: Session,
  check: Checks,
  inline: Inline,
  isTracing: () => boolean,
): RootCalls {
  const { events, cards, flags } = core;
  const { u32 } = core.memory;
  const { handles, ranges } = roots;
  const thread = roots.threads.own;

  const stackSlot = (slot: RootSlot): RootSlot => {
    session.requireInside("use a root");
    if (Number.isInteger(slot) && slot >= thread.rootBase && slot < thread.rootTop) return slot;
    throw new SgenError(
      "BAD_ARGUMENT",
      `${show(slot)} is not a slot of this thread's root stack: it was popped, or never pushed`,
    );
  };

  const frameStart = (frame: Frame): number => {
    session.requireInside("use a frame");
    const start = frame % FRAME_STARTS;
    if (
      Number.isInteger(frame) &&
      frame >= 0 &&
      start + Math.floor(frame / FRAME_STARTS) <= thread.frameWords
    )
      return start;
    throw new SgenError(
      "BAD_ARGUMENT",
      `${show(frame)} is not a frame of this thread: it was popped, or never pushed`,
    );
  };

  const frameWord = (frame: Frame, index: number): number => {
    const start = frameStart(frame);
    const size = Math.floor(frame / FRAME_STARTS);
    if (Number.isInteger(index) && index >= 0 && index < size) return start + index;
    throw new SgenError("BAD_OFFSET", `Word ${show(index)} is out of bounds: the frame has ${size}`);
  };

  const rangeWord = (range: RootRange, index: number): number => {
    session.requireInside("use a root range");
    const { address, slots } = ranges.find(range);
    if (Number.isInteger(index) && index >= 0 && index < slots) return address / SLOT_SIZE + index;
    throw new SgenError("BAD_OFFSET", `Slot ${show(index)} is out of bounds: the range has ${slots}`);
  };

  const requireSettled = (action: string): void => {
    if (isTracing())
      throw new SgenError("IN_CALLBACK", `Cannot ${action} from a callback while the collector is tracing`);
  };

  const checkName = (name: string): string => {
    session.requireOpen();
    if (typeof name === "string") return name;
    throw new SgenError("BAD_ARGUMENT", `A handle's name is a string, not ${show(name)}`);
  };

  const stack: Pick<RootCalls, "push" | "getRoot" | "setRoot"> = core.config.checked
    ? {
        push: (ref) => inline.push(check.value(ref)),
        getRoot: (slot) => inline.getRoot(stackSlot(slot)),
        setRoot: (slot, ref) => inline.setRoot(stackSlot(slot), check.value(ref)),
      }
    : { push: inline.push, getRoot: inline.getRoot, setRoot: inline.setRoot };

  const freeHandle = (handle: Handle): void => {
    if (!session.inside) return session.run(() => freeHandle(handle));
    requireSettled("free a handle");
    handles.free(handle);
  };

  return {
    ...stack,
    pop: inline.pop,
    popTo: (slot) => thread.popTo(stackSlot(slot)),

    pushFrame: (words) => {
      session.requireInside("push a frame");
      if (!Number.isInteger(words) || words < 0) {
        throw new SgenError("BAD_LENGTH", `A frame's size is a whole number from 0 up, not ${show(words)}`);
      }
      const start = thread.frameWords;
      thread.resizeFrames(start + words);
      return (words * FRAME_STARTS + start) as Frame;
    },
    popFrame: (frame) => thread.resizeFrames(frameStart(frame)),
    getWord: (frame, index) => u32[thread.frameBase + frameWord(frame, index)],
    setWord: (frame, index, word) => thread.setFrameWord(frameWord(frame, index), word),

    getRangeRoot: (range, index) => Atomics.load(u32, rangeWord(range, index)) as Ref,
    setRangeRoot: (range, index, value) => {
      const word = rangeWord(range, index);
      events.requireRoomToLog();
      if (range.kind === "barriered") cards.dirty(word * SLOT_SIZE);
      const previous = Atomics.exchange(
        u32,
        word,
        range.kind === "conservative" ? value : check.value(value),
      );
      if (!events.full) return;
      if (flags[Flag.SHARED] === 0) events.emit(Ev.store, range.address, index * SLOT_SIZE, value >>> 0);
      else events.emit(Ev.exchange, range.address, index * SLOT_SIZE, value >>> 0, previous);
      if (range.kind === "barriered") events.emit(Ev.barrier, word * SLOT_SIZE, SLOT_SIZE);
    },

    createHandle: (ref, kind = "normal") => {
      session.requireInside("create a handle");
      requireSettled("create a handle");
      if (typeof ref !== "number") throw new SgenError("BAD_REF", `Expected a Ref, not ${show(ref)}`);
      return handles.create(check.value(ref), kind) as Handle;
    },
    createLocalHandle: (ref) => {
      session.requireInside("create a handle");
      const handle = handles.create(check.value(ref), "normal");
      handles.local.add(handle);
      return handle as Handle;
    },
    deref: (handle) => {
      if (!session.inside) {
        if (!core.config.checked) return session.run(() => handles.deref(handle) as Ref);
        session.requireInside("read a handle");
      }
      return handles.deref(handle) as Ref;
    },
    freeHandle,
    nameHandle: (name, handle) =>
      session.run(() => {
        handles.deref(handle);
        return core.types.nameHandle(checkName(name), handle, (holder) => handles.isLive(holder)) as Handle;
      }),
    findHandle: (name) => {
      const handle = core.types.findHandle(checkName(name));
      return handle !== undefined && handles.isLive(handle) ? (handle as Handle) : undefined;
    },
  };
}
