// Starts, advances and stops the services of one thread's heap. No failure here ever reaches the program.

import { messageOf, show } from "../platform/errors.js";
import type { Heap } from "../sgen/api/heap.js";
import { Channel } from "./channel.js";
import { PROTOCOL_VERSION, type Request } from "./messages.js";
import { files, readValue, REQUEST_FILE, STOP_FILE, type Session } from "./rendezvous.js";
import { SERVICES, type Stream } from "./services.js";

interface Running {
  readonly stream: Stream;
  readonly channel: Channel<unknown>;
}

export class Offer {
  /** By the session's path. A session that has ended, or is for another thread, stays here as undefined. */
  private readonly sessions = new Map<string, Running | undefined>();
  private readonly closeAtExit = (): void => this.close();
  private heap: Heap | undefined;
  private isServing = false;

  constructor(heap: Heap) {
    this.heap = heap;
  }

  serve(listed: readonly Session[]): void {
    const { heap, sessions } = this;
    if (!heap || this.isServing || listed.length + sessions.size === 0) return;
    this.isServing = true;
    try {
      for (const path of sessions.keys()) {
        const isListed = listed.some((session) => session.path === path);
        if (isListed && !files().existsSync(`${path}/${STOP_FILE}`)) this.advance(path);
        else this.stop(path, false);
        if (!isListed) sessions.delete(path);
      }
      for (const { path } of listed) if (!sessions.has(path)) this.start(heap, path);
      process.off("exit", this.closeAtExit);
      if ([...sessions.values()].some(Boolean)) process.on("exit", this.closeAtExit);
    } catch {
      // The tool removed its folder meanwhile, or the disk is full. The next call goes on with what is left.
    } finally {
      this.isServing = false;
    }
  }

  close(): void {
    if (this.sessions.size > 0) process.off("exit", this.closeAtExit);
    for (const path of this.sessions.keys()) this.stop(path, true);
    this.heap = undefined;
  }

  private start(heap: Heap, path: string): void {
    const from = { pid: process.pid, heap: heap.id, thread: heap.threadId };
    const channel = new Channel(path, from);
    try {
      const request = readValue(`${path}/${REQUEST_FILE}`) as Request | undefined;
      if (!request || files().existsSync(`${path}/${STOP_FILE}`)) return;
      this.sessions.set(path, undefined);
      const { version, service, parameters, endpoints } = request;
      if (version !== PROTOCOL_VERSION || !Object.hasOwn(SERVICES, service))
        throw new Error(`its release of sgen-gc does not understand this tool's request ${show(service)}`);
      if (endpoints && !endpoints.some((each) => each.heap === from.heap && each.thread === from.thread))
        return;
      const stream = SERVICES[service](heap, parameters as never, channel);
      if (stream) this.sessions.set(path, { stream, channel });
      channel.announce(stream ? "started" : "ended");
    } catch (error) {
      this.fail(path, channel, error);
    }
  }

  private advance(path: string): void {
    const running = this.sessions.get(path);
    try {
      running?.stream.advance?.();
    } catch (error) {
      if (running) this.fail(path, running.channel, error);
    }
  }

  private stop(path: string, isClosing: boolean): void {
    const running = this.sessions.get(path);
    this.sessions.set(path, undefined);
    try {
      running?.stream.stop?.(isClosing);
      running?.channel.announce("ended");
    } catch (error) {
      if (running) this.fail(path, running.channel, error);
    }
  }

  private fail(path: string, channel: Channel<unknown>, error: unknown): void {
    try {
      channel.fail(messageOf(error));
    } catch {
      // The tool has gone, so there is nobody to tell.
    }
    this.stop(path, false);
  }
}
