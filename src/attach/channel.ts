// Carries one endpoint's messages to a tool, as numbered files that the tool removes once it has read them.

import type { Endpoint, Message } from "./messages.js";
import { files, writeValue } from "./rendezvous.js";

/** The most unread messages that a stream may have. It bounds the disk space that a slow tool can cost. */
const WINDOW = 64;

export class Channel<Data> {
  private readonly stem: string;
  private sent = 0;

  constructor(
    folder: string,
    private readonly from: Endpoint,
  ) {
    this.stem = `${folder}/${from.pid}-${from.heap}-${from.thread}`;
  }

  /** Whether the tool has fallen behind. A stream then drops its data, since the process must never wait. */
  get isFull(): boolean {
    return this.sent >= WINDOW && files().existsSync(`${this.stem}.${this.sent - WINDOW}`);
  }

  send(data: Data): void {
    this.write({ from: this.from, kind: "data", data });
  }

  announce(kind: "started" | "ended"): void {
    this.write({ from: this.from, kind });
  }

  fail(reason: string): void {
    this.write({ from: this.from, kind: "failed", reason });
  }

  private write(message: Message<Data>): void {
    writeValue(`${this.stem}.${this.sent}`, message);
    this.sent++;
  }
}
