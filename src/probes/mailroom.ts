// Carries events between threads. Each listening thread has an inbox: a list of chunks from one shared pool.
//
// A sender never waits for a reader. An inbox grows only while it has fewer chunks than are free, so a thread that
// does not read takes at most half of what is left, and what does not fit is counted. No listener runs under the lock.

import type { SgenError } from "../platform/errors.js";
import { later } from "../platform/node.js";
import type { ThreadHost } from "../protocol/log-writer.js";
import {
  Chunk,
  CHUNK_SIZE,
  CHUNKS,
  Header,
  Inbox,
  MAX_PROBES,
  SET_WORDS,
  type SharedProbes,
} from "./layout.js";

export class Mailroom {
  private readonly ownInbox: number;

  constructor(
    private readonly host: ThreadHost,
    private readonly shared: SharedProbes,
  ) {
    this.ownInbox = host.slot * Inbox.words;
  }

  /** Puts this thread in the audience of these probes, and of no others. */
  listenTo(ids: ReadonlySet<number>): void {
    this.host.locked(() => {
      for (let id = 0; id < MAX_PROBES; id++) this.setMember(id, this.host.slot, ids.has(id));
    });
  }

  /** Whether a thread other than this one is in the audience. */
  othersListen(id: number): boolean {
    return this.shared.audienceSizes[id] > (this.isMember(id, this.host.slot) ? 1 : 0);
  }

  /** Queues one copy for each other thread that listens to either probe. */
  send(record: Uint8Array, id: number, alsoId: number): void {
    try {
      this.host.locked(() => this.othersInboxes(id, alsoId).forEach((inbox) => this.append(inbox, record)));
    } catch (error) {
      // The lock refuses a full JS stack before anything is sent.
      if ((error as SgenError).code !== "STACK_OVERFLOW") throw error;
      for (const inbox of this.othersInboxes(id, alsoId))
        Atomics.add(this.shared.inboxes, inbox + Inbox.lost, 1);
    }
  }

  /** The chunks that wait in this thread's inbox. */
  backlog(): number {
    return Atomics.load(this.shared.inboxes, this.ownInbox + Inbox.chunks);
  }

  /** A copy of the oldest chunk's records, so that a thread that dies while it reads them holds nothing. */
  receive(): Uint8Array {
    const { inboxes, chunks, pool } = this.shared;
    return this.host.locked(() => {
      const chunk = inboxes[this.ownInbox + Inbox.first];
      const start = (chunk - 1) * CHUNK_SIZE;
      const records = pool.slice(start, start + chunks[chunk * Chunk.words + Chunk.used]);
      this.freeFirstChunk(this.ownInbox);
      return records;
    });
  }

  /** The events dropped since the last call. */
  takeLost(): number {
    return Atomics.exchange(this.shared.inboxes, this.ownInbox + Inbox.lost, 0) >>> 0;
  }

  /** Resolves when the inbox is not empty, or on `interrupt`. It does not keep the process alive. */
  arrival(): Promise<unknown> {
    const { inboxes } = this.shared;
    const signal = Atomics.load(inboxes, this.ownInbox + Inbox.signal);
    const wait =
      this.backlog() > 0 ? undefined : Atomics.waitAsync(inboxes, this.ownInbox + Inbox.signal, signal);
    // A timer rather than a resolved promise: a busy sender must not starve the event loop.
    return wait?.async ? wait.value : new Promise<void>((resolve) => later(resolve, 0));
  }

  interrupt(): void {
    this.signal(this.ownInbox);
  }

  /** Takes a thread out of every audience and empties its inbox. Returns whether it was in any. */
  release(slot: number): boolean {
    const { inboxes, audienceSizes } = this.shared;
    const inbox = slot * Inbox.words;
    return this.host.locked(() => {
      let listened = false;
      for (let id = 0; id < MAX_PROBES; id++) {
        if (audienceSizes[id] === 0 || !this.isMember(id, slot)) continue;
        this.setMember(id, slot, false);
        listened = true;
      }
      while (inboxes[inbox + Inbox.first] !== 0) this.freeFirstChunk(inbox);
      Atomics.store(inboxes, inbox + Inbox.lost, 0);
      return listened;
    });
  }

  private othersInboxes(id: number, alsoId: number): number[] {
    const { audiences } = this.shared;
    const inboxes: number[] = [];
    for (let word = 0; word < SET_WORDS; word++) {
      let members = audiences[id * SET_WORDS + word] | audiences[alsoId * SET_WORDS + word];
      for (; members !== 0; members &= members - 1) {
        const slot = word * 32 + 31 - Math.clz32(members & -members);
        if (slot !== this.host.slot) inboxes.push(slot * Inbox.words);
      }
    }
    return inboxes;
  }

  private isMember(id: number, slot: number): boolean {
    return (this.shared.audiences[id * SET_WORDS + (slot >> 5)] & (1 << slot)) !== 0;
  }

  private setMember(id: number, slot: number, member: boolean): void {
    if (this.isMember(id, slot) === member) return;
    this.shared.audiences[id * SET_WORDS + (slot >> 5)] ^= 1 << slot;
    Atomics.add(this.shared.audienceSizes, id, member ? 1 : -1);
  }

  private append(inbox: number, record: Uint8Array): void {
    const { inboxes, chunks, pool } = this.shared;
    let chunk = inboxes[inbox + Inbox.last];
    if (chunk === 0 || chunks[chunk * Chunk.words + Chunk.used] + record.length > CHUNK_SIZE) {
      chunk = this.grow(inbox);
    }
    if (chunk === 0) {
      Atomics.add(inboxes, inbox + Inbox.lost, 1);
      return;
    }
    const used = chunk * Chunk.words + Chunk.used;
    pool.set(record, (chunk - 1) * CHUNK_SIZE + chunks[used]);
    chunks[used] += record.length;
  }

  /** Returns the inbox's new last chunk, or 0 if it has had its share. */
  private grow(inbox: number): number {
    const { inboxes, chunks, header } = this.shared;
    if (inboxes[inbox + Inbox.chunks] >= CHUNKS - header[Header.chunksInUse]) return 0;
    const chunk = header[Header.freeChunk] || ++header[Header.chunksTouched];
    const record = chunk * Chunk.words;
    header[Header.freeChunk] = chunks[record + Chunk.next];
    header[Header.chunksInUse]++;
    chunks[record + Chunk.next] = chunks[record + Chunk.used] = 0;

    const last = inboxes[inbox + Inbox.last];
    if (last === 0) inboxes[inbox + Inbox.first] = chunk;
    else chunks[last * Chunk.words + Chunk.next] = chunk;
    inboxes[inbox + Inbox.last] = chunk;
    if (Atomics.add(inboxes, inbox + Inbox.chunks, 1) === 0) this.signal(inbox);
    return chunk;
  }

  private freeFirstChunk(inbox: number): void {
    const { inboxes, chunks, header } = this.shared;
    const chunk = inboxes[inbox + Inbox.first];
    const next = chunk * Chunk.words + Chunk.next;
    inboxes[inbox + Inbox.first] = chunks[next];
    if (chunks[next] === 0) inboxes[inbox + Inbox.last] = 0;
    Atomics.sub(inboxes, inbox + Inbox.chunks, 1);
    chunks[next] = header[Header.freeChunk];
    header[Header.freeChunk] = chunk;
    header[Header.chunksInUse]--;
  }

  private signal(inbox: number): void {
    Atomics.add(this.shared.inboxes, inbox + Inbox.signal, 1);
    Atomics.notify(this.shared.inboxes, inbox + Inbox.signal);
  }
}
