import { SLOT_SIZE } from "../../abi/object.js";
import type { Client } from "../../client/client.js";
import type { Ref } from "../../client/types.js";
import { decodeValue } from "../../client/value-format.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError, show } from "../../platform/errors.js";
import type { Events } from "../../probes/events.js";
import { Ev, type HandleKind } from "../../protocol/events.js";
import type { Accessors, Frame, Handle, RootCalls, RootRange, RootSlot } from "../api/mutator.js";
import type { Session } from "../control/session.js";
import type { Config } from "../options/config.js";
import type { Roots } from "../roots/roots.js";
import type { TypeTable } from "../types/type-table.js";
import type { Checks } from "./checks.js";
import type { Inline } from "./inline.js";

/** A frame is its size times this, plus the index of its first word. */
const FRAME_STARTS = 2 ** 17;

/** The mutator's calls on roots of every kind. */
export function rootAccess(
  { u32 }: LinearMemory,
  config: Config,
  client: Client,
  types: TypeTable,
  events: Events,
  cards: CardTable,
  roots: Roots,
  session: Session,
  check: Checks,
  inline: Inline,
  plain: Accessors,
): RootCalls {
  const { status } = session;
  const { handles, ranges } = roots;
  const thread = roots.threads.own;

  const stackSlot = (slot: RootSlot): RootSlot => {
    status.requireInside("use a root");
    if (Number.isInteger(slot) && slot >= thread.rootBase && slot < thread.rootTop) return slot;
    throw new SgenError(
      "BAD_ARGUMENT",
      `${show(slot)} is not a slot of this thread's root stack: it was popped, or never pushed`,
    );
  };

  const frameStart = (frame: Frame): number => {
    status.requireInside("use a frame");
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
    status.requireInside("use a root range");
    const { address, slots } = ranges.find(range);

    if (Number.isInteger(index) && index >= 0 && index < slots)
      return (address + index * ranges.strideOf(range)) / SLOT_SIZE;
    throw new SgenError("BAD_OFFSET", `Slot ${show(index)} is out of bounds: the range has ${slots}`);
  };

  const requireSettled = (action: string): void => {
    if (check.isTracing)
      throw new SgenError("IN_CALLBACK", `Cannot ${action} from a callback while the collector is tracing`);
  };

  const checkName = (name: string): string => {
    status.requireOpen();
    if (typeof name === "string") return name;
    throw new SgenError("BAD_ARGUMENT", `A handle's name is a string, not ${show(name)}`);
  };

  const stack: Pick<RootCalls, "push" | "getRoot" | "setRoot"> = config.checked
    ? {
        push: (ref) => inline.push(check.value(ref)),
        getRoot: (slot) => inline.getRoot(stackSlot(slot)),
        setRoot: (slot, ref) => inline.setRoot(stackSlot(slot), check.value(ref)),
      }
    : { push: inline.push, getRoot: inline.getRoot, setRoot: inline.setRoot };

  const createHandle = (ref: Ref, kind: HandleKind, isLocal: boolean): Handle => {
    status.requireInside("create a handle");
    requireSettled("create a handle");
    if (typeof ref !== "number") throw new SgenError("BAD_REF", `Expected a Ref, not ${show(ref)}`);
    if (kind === "toggle" && !client.toggleStatus)
      throw new SgenError("MISSING_CALLBACK", "A toggle handle needs a client with toggleStatus");
    return handles.create(check.value(ref), kind, isLocal) as Handle;
  };
  const freeHandle = (handle: Handle): void => {
    if (!status.inside) return session.run(() => freeHandle(handle));
    requireSettled("free a handle");
    handles.free(handle);
  };

  return {
    ...stack,
    pop: inline.pop,
    popTo: (slot) => thread.popTo(stackSlot(slot)),

    pushFrame: (words) => {
      status.requireInside("push a frame");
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

    getRangeRoot: (range, index) => {
      const word = rangeWord(range, index);
      return range.kind === "values"
        ? plain.getValueRef(0, word * SLOT_SIZE)
        : (Atomics.load(u32, word) as Ref);
    },
    setRangeRoot: (range, index, value, high = 0) => {
      const word = rangeWord(range, index);
      if (range.kind === "values") {
        check.value(decodeValue(config.values, value, high) as Ref);
        return plain.setValue(0, word * SLOT_SIZE, value, high);
      }
      if (range.kind === "barriered") cards.dirty(word * SLOT_SIZE);
      const previous = Atomics.exchange(
        u32,
        word,
        range.kind === "conservative" ? value : check.value(value as Ref),
      );
      events.emitMutation(Ev.exchange, range.address, index * SLOT_SIZE, value >>> 0, previous);
      if (range.kind === "barriered") events.emitMutation(Ev.barrier, word * SLOT_SIZE, SLOT_SIZE);
    },

    createHandle: (ref, kind = "normal") => createHandle(ref, kind, false),
    createLocalHandle: (ref) => createHandle(ref, "normal", true),
    deref: (handle) => {
      if (!status.inside) {
        if (!config.checked) return session.run(() => handles.deref(handle) as Ref);
        status.requireInside("read a handle");
      }
      return handles.deref(handle) as Ref;
    },
    freeHandle,
    nameHandle: (name, handle) =>
      session.run(() => {
        handles.deref(handle);
        return types.nameHandle(checkName(name), handle, (holder) => handles.isLive(holder)) as Handle;
      }),
    findHandle: (name) => {
      const handle = types.findHandle(checkName(name));
      return handle !== undefined && handles.isLive(handle) ? (handle as Handle) : undefined;
    },
  };
}
