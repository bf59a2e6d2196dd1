// Runs a profiler. Its callbacks run on the attaching thread alone, so counting those that are on the stack is
// enough to know when none is running anywhere.

import { checkCallbacks } from "../platform/callbacks.js";
import { SgenError, show } from "../platform/errors.js";
import { requireStackRoom } from "../platform/stack.js";
import { Ev } from "../protocol/events.js";
import { OWN_PROVIDER } from "./catalog.js";
import type { Dispatcher, SubscriptionControl } from "./dispatcher.js";
import type { ProbeFiring } from "./firings.js";
import type { Selection } from "./patterns.js";
import {
  CALLBACKS,
  type Profiler,
  ProfilerMask,
  type ProfilerSession,
  type ProfilerState,
} from "./profiler.js";

type CallbackName = keyof typeof CALLBACKS;

const CALLBACK_NAMES = [...Object.keys(CALLBACKS), "initialize", "objectsMoved", "detached"];
const MOVES_IN_BATCH = 1024;
/** No batch is held back past these. */
const BATCH_ENDS = [Ev.markEnd, Ev.end, Ev.worldRestartBegin, Ev.compactionPhase, Ev.compactionEnd];

const ROUTES = new Map<string, { callback: CallbackName; bit: number }>(
  Object.entries(CALLBACKS).flatMap(([callback, [bit, ...probes]]) =>
    probes.map((probe) => [probe, { callback: callback as CallbackName, bit: ProfilerMask[bit] }] as const),
  ),
);

function checkedMask(mask: number): number {
  if (Number.isInteger(mask) && mask >= 0 && mask <= ProfilerMask.all) return mask;
  throw new SgenError("BAD_ARGUMENT", `A profiler's mask is made of ProfilerMask bits, not ${show(mask)}.`);
}

class Session implements ProfilerSession {
  #state: ProfilerState = "initializing";
  #mask: number;
  #running = 0;
  /** Destination, source and size of each move that is held back. */
  #moves: number[] = [];
  #resolve = (): void => {};
  readonly #done = new Promise<void>((resolve) => (this.#resolve = resolve));
  readonly #onClose = (): void => this.#detach();
  readonly #dispatcher: Dispatcher;
  readonly #profiler: Profiler;
  readonly #subscription: SubscriptionControl | undefined;

  constructor(dispatcher: Dispatcher, profiler: Profiler, allThreads: boolean) {
    this.#dispatcher = dispatcher;
    this.#profiler = profiler;
    this.#mask = checkedMask(profiler.mask ?? ProfilerMask.all);
    try {
      this.#counted(() => profiler.initialize?.(this));
    } catch (error) {
      this.#state = "detached";
      this.#resolve();
      throw error;
    }
    if (this.#state !== "initializing") return;
    this.#state = "active";
    dispatcher.closers.add(this.#onClose);
    this.#subscription = dispatcher.subscribe({
      selection: this.#selection(),
      allThreads,
      hear: (firing) => this.#hear(firing),
      caughtUp: () => this.#sendMoves(),
    });
  }

  get state(): ProfilerState {
    return this.#state;
  }

  get mask(): number {
    return this.#mask;
  }

  set mask(mask: number) {
    checkedMask(mask);
    this.#catchUp();
    this.#mask = mask;
    if (this.#state === "active") this.#subscription?.reselect(this.#selection());
  }

  detach(): Promise<void> {
    if (this.#state === "active" && this.#running === 0) requireStackRoom();
    this.#detach();
    return this.#done;
  }

  #detach(): void {
    this.#catchUp();
    if (this.#state === "initializing" || this.#state === "active") {
      this.#state = "detaching";
      this.#dispatcher.closers.delete(this.#onClose);
      this.#subscription?.end();
      this.#finishIfIdle();
    }
  }

  /** Delivers what has happened so far, unless a callback is the caller. */
  #catchUp(): void {
    if (this.#state !== "active" || this.#running > 0) return;
    this.#dispatcher.flush();
    this.#sendMoves();
  }

  #selection(): Selection {
    const names = new Set([...ROUTES.keys()].filter((name) => this.#callbackFor(name)));
    if (this.#wantsMoves()) for (const { name } of [Ev.moved, ...BATCH_ENDS]) names.add(name);
    return { open: false, matches: ({ provider, name }) => provider === OWN_PROVIDER && names.has(name) };
  }

  #callbackFor(probe: string): CallbackName | undefined {
    const route = ROUTES.get(probe);
    return route && this.#mask & route.bit && this.#profiler[route.callback] ? route.callback : undefined;
  }

  #wantsMoves(): boolean {
    return (this.#mask & ProfilerMask.moves) !== 0 && Boolean(this.#profiler.objectsMoved);
  }

  #hear(firing: ProbeFiring): void {
    if (firing.name === Ev.moved.name) {
      const [destination, source, , , size] = firing.args as readonly number[];
      if (this.#moves.push(destination, source, size) === 3 * MOVES_IN_BATCH) this.#sendMoves();
      return;
    }
    this.#sendMoves();
    const callback = this.#callbackFor(firing.name);
    if (callback) this.#invoke(callback, firing);
  }

  #sendMoves(): void {
    const moves = this.#moves;
    if (moves.length === 0) return;
    this.#moves = [];
    const column = (first: number): Uint32Array =>
      new Uint32Array(moves.length / 3).map((_, i) => moves[3 * i + first]);
    this.#invoke("objectsMoved", { destinations: column(0), sources: column(1), sizes: column(2) });
  }

  #invoke(name: CallbackName | "objectsMoved", argument: object): void {
    if (this.#state !== "active") return;
    const callback = this.#profiler[name] as (argument: object) => unknown;
    this.#counted(() =>
      this.#dispatcher.call(`A profiler's ${name}`, () => callback.call(this.#profiler, argument)),
    );
  }

  #counted(task: () => void): void {
    this.#running++;
    try {
      task();
    } finally {
      this.#running--;
      this.#finishIfIdle();
    }
  }

  #finishIfIdle(): void {
    if (this.#state !== "detaching" || this.#running > 0) return;
    this.#dispatcher.call("A profiler's detached", () => this.#profiler.detached?.());
    this.#state = "detached";
    this.#resolve();
  }
}

export function attachProfiler(
  dispatcher: Dispatcher,
  profiler: Profiler,
  allThreads: boolean,
): ProfilerSession {
  dispatcher.checkOpen();
  if (typeof profiler !== "object" || profiler === null) {
    throw new SgenError("BAD_ARGUMENT", `A profiler is an object with callbacks, not ${show(profiler)}.`);
  }
  checkCallbacks("profiler", profiler, CALLBACK_NAMES);
  return new Session(dispatcher, profiler, allThreads);
}
