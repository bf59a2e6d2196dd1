// A tool's side of one session: it posts a request, reads the answers, and removes its folder however it ends.

import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import {
  PROTOCOL_VERSION,
  type Endpoint,
  type Message,
  type Request,
  type ServiceName,
  type Services,
} from "../../attach/messages.js";
import * as Rendezvous from "../../attach/rendezvous.js";
import { SgenError } from "../../platform/errors.js";
import { writing } from "../../protocol/errors.js";

const POLL_MS = 20;
/** How long a chosen thread may stay silent while it owes an answer. */
const ANSWER_TIMEOUT_MS = 60_000;
/** How long the last data may take when every thread serves. A thread that was terminated never sends any. */
const LAST_DATA_TIMEOUT_MS = 1000;

export type Target = number | typeof Rendezvous.EVERY_PROCESS;

interface SessionOptions<Data> {
  /** The threads that are to serve. By default all do, and one that fails only causes a warning. */
  readonly endpoints?: readonly Endpoint[];
  /** Called once, when the chosen threads have started their streams, or else the first thread has. */
  readonly onStart?: () => void;
  readonly onData?: (data: Data, from: Endpoint) => void;
  /** Asked between reads. Once it says yes, the streams are stopped and their last data is read. */
  readonly shouldStop?: () => boolean;
  /** Leaves without waiting for that last data. */
  readonly skipsLastData?: boolean;
}

export function endpointKey({ pid, heap, thread }: Endpoint): string {
  return `${pid}-${heap}-${thread}`;
}

export class Session<Data> {
  private readonly warnings: string[] = [];
  /** The number of each channel's next message, keyed by the stem of the channel's file names. */
  private readonly cursors = new Map<string, number>();
  private readonly running = new Set<string>();
  /** The chosen threads that have neither started a stream nor ended. */
  private readonly awaited: Set<string>;
  private hasStarted = false;

  private constructor(
    private readonly path: string,
    private readonly target: Target,
    private readonly options: SessionOptions<Data>,
  ) {
    this.awaited = new Set(options.endpoints?.map(endpointKey));
  }

  /** Resolves to the warnings, once the service has ended, has been stopped, or has lost its process. */
  static async run<Name extends ServiceName>(
    target: Target,
    service: Name,
    parameters: Services[Name]["parameters"],
    options: SessionOptions<Services[Name]["data"]>,
  ): Promise<string[]> {
    const path = makeSessionFolder(target);
    const remove = (): void => removeFolder(path);
    process.on("exit", remove);
    try {
      const request: Request = {
        version: PROTOCOL_VERSION,
        service,
        parameters,
        endpoints: options.endpoints,
      };
      writing(path, () => Rendezvous.writeValue(join(path, Rendezvous.REQUEST_FILE), request));
      return await new Session(path, target, options).follow();
    } finally {
      process.off("exit", remove);
      remove();
    }
  }

  private async follow(): Promise<string[]> {
    const { target, awaited, running, warnings } = this;
    const { endpoints, shouldStop, skipsLastData } = this.options;
    let isStopping = false;
    let heardAt = performance.now();
    for (;;) {
      // This comes before the read, so that what a process wrote as it ended is not missed.
      const hasEnded = typeof target === "number" && !Rendezvous.isRunning(target);
      const hasHeard = this.read();
      if (!isStopping && shouldStop?.()) {
        if (skipsLastData) return warnings;
        writeFileSync(join(this.path, Rendezvous.STOP_FILE), "");
        isStopping = true;
        heardAt = performance.now();
      }
      if (running.size === 0 && (isStopping || (endpoints && awaited.size === 0))) return warnings;
      if (hasHeard) heardAt = performance.now();
      else if (hasEnded && awaited.size > 0)
        throw new SgenError("NOT_FOUND", `Process ${target} ended before it had answered`);
      else if (hasEnded) return [...warnings, `Process ${target} has ended`];

      const silence = performance.now() - heardAt;
      if (!endpoints && isStopping && silence > LAST_DATA_TIMEOUT_MS) return warnings;
      if ((isStopping || awaited.size > 0) && silence > ANSWER_TIMEOUT_MS)
        throw new SgenError("THREAD_TIMEOUT", `Process ${target} has stopped answering`);
      await (hasHeard ? setImmediate() : setTimeout(POLL_MS));
    }
  }

  /** Reads at most one message of each channel, which keeps threads roughly in step. False if there was none. */
  private read(): boolean {
    const stems = readdirSync(this.path).flatMap((name) => /^(.+)\.\d+$/.exec(name)?.[1] ?? []);
    let hasHeard = false;
    for (const stem of new Set(stems)) {
      const number = this.cursors.get(stem) ?? 0;
      const file = join(this.path, `${stem}.${number}`);
      const message = Rendezvous.readValue(file) as Message<Data> | undefined;
      if (!message) continue;
      rmSync(file);
      this.cursors.set(stem, number + 1);
      this.hear(message);
      hasHeard = true;
    }
    return hasHeard;
  }

  private hear(message: Message<Data>): void {
    const { endpoints, onStart, onData } = this.options;
    if (message.kind === "data") return onData?.(message.data, message.from);
    const key = endpointKey(message.from);
    this.awaited.delete(key);
    if (message.kind === "started") {
      this.running.add(key);
      if (this.awaited.size > 0 || this.hasStarted) return;
      this.hasStarted = true;
      return onStart?.();
    }
    this.running.delete(key);
    if (message.kind !== "failed") return;
    const failure = `Process ${message.from.pid} could not do it: ${message.reason}`;
    if (endpoints) throw new SgenError("BAD_REQUEST", failure);
    if (!this.warnings.includes(failure)) this.warnings.push(failure);
  }
}

/** The outer folder is left in place, so that no other user can take its name later. */
function makeSessionFolder(target: Target): string {
  const { path: folder, state } = writing("the folder for attaching", Rendezvous.rendezvousFolder);
  return writing(folder, () => {
    if (state === "missing") mkdirSync(folder, { mode: 0o700, recursive: true });
    // Another user may have made it just before this call did.
    const made = Rendezvous.rendezvousFolder();
    if (made.path !== folder || made.state !== "private") {
      const advice = "remove it, or set SGEN_GC_ATTACH_DIR for both the process and this command";
      throw new Error(`it is not a folder that only this user can enter; ${advice}`);
    }
    for (const { path, tool } of Rendezvous.allSessions())
      if (!Rendezvous.isRunning(tool)) removeFolder(path);
    return mkdtempSync(join(folder, `${target}.${process.pid}.`));
  });
}

/** It tries again after a failure, because the process may add a file while the folder is being removed. */
function removeFolder(path: string): void {
  for (let attempts = 5; ; attempts--) {
    try {
      return rmSync(path, { recursive: true, force: true });
    } catch (error) {
      if (attempts === 0) throw error;
    }
  }
}
