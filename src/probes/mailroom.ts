// Carries events between threads. Each listening thread has an inbox: a list of chunks from one shared pool.
//
// A sender never waits for a reader. An inbox grows only while it has fewer chunks than are free, so a thread that
// does not read takes at most half of what is left, and what does not fit is counted. No listener runs under the lock.

import {
  Inbox,
  MAX_PROBES,
  PROBE_CHUNK_SIZE,
  ProbeChunk,
  ProbeState,
  SLOT_SET_WORDS,
} from "../abi/table-records.js";
import { later } from "../platform/node.js";
import { sleepAsync } from "../platform/threads.js";
import type { ProbeHost } from "./probe-hub.js";

const INBOX_WORDS = Inbox.BYTES / 4;
const CHUNK_WORDS = ProbeChunk.BYTES / 4;

export class Mailroom {
  readonly audienceSizes = this.host.memory.bytes("probes").subarray(ProbeState.audienceSizes);
  private readonly header = this.host.memory.ints("probes");
  private readonly audiences = this.header.subarray(ProbeState.audiences);
  private readonly inboxes = this.host.memory.ints("inboxes");
  private readonly chunks = this.host.memory.ints("probeChunks");
  private readonly pool = this.host.memory.bytes("probeChunkBytes");
  private readonly ownInbox = this.host.slot * INBOX_WORDS;

  constructor(private readonly host: ProbeHost) {}

  /** Puts this thread in the audience of these probes, and of no others. */
  listenTo(ids: ReadonlySet<number>): void {
    this.host.locked(() => {
      for (let id = 0; id < MAX_PROBES; id++) this.setMember(id, this.host.slot, ids.has(id));
    });
  }

  /** Whether a thread other than this one is in the audience. */
  othersListen(id: number): boolean {
    return this.audienceSizes[id] > (this.isMember(id, this.host.slot) ? 1 : 0);
  }

  /** Queues one copy for each other thread that listens to either probe. */
  send(record: Uint8Array, id: number, alsoId: number): void {
    this.host.locked(() => this.othersInboxes(id, alsoId).forEach((inbox) => this.append(inbox, record)));
  }

  /** The chunks that wait in this thread's inbox. */
  backlog(): number {
    return Atomics.load(this.inboxes, this.ownInbox + Inbox.chunks);
  }

  /** A copy of the oldest chunk's records, so that a thread that dies while it reads them holds nothing. */
  receive(): Uint8Array {
    const { inboxes, chunks, pool } = this;
    return this.host.locked(() => {
      const chunk = inboxes[this.ownInbox + Inbox.first];
      const start = (chunk - 1) * PROBE_CHUNK_SIZE;
      const records = pool.slice(start, start + chunks[chunk * CHUNK_WORDS + ProbeChunk.used]);
      this.freeFirstChunk(this.ownInbox);
      return records;
    });
  }

  /** The events dropped since the last call. */
  takeLost(): number {
    return Atomics.exchange(this.inboxes, this.ownInbox + Inbox.lost, 0) >>> 0;
  }

  /** Resolves when the inbox is not empty, or on `interrupt`. It does not keep the process alive. */
  arrival(): Promise<unknown> {
    const { inboxes } = this;
    const signal = Atomics.load(inboxes, this.ownInbox + Inbox.signal);
    // A timer rather than a resolved promise, since a busy sender must not starve the event loop.
    if (this.backlog() > 0) return new Promise<void>((resolve) => later(resolve, 0));
    return sleepAsync(inboxes, this.ownInbox + Inbox.signal, signal);
  }

  interrupt(): void {
    this.wake(this.ownInbox);
  }

  /** Takes a thread out of every audience and empties its inbox. Returns whether it was in any. */
  release(slot: number): boolean {
    const { inboxes, audienceSizes } = this;
    const inbox = slot * INBOX_WORDS;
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
    const { audiences } = this;
    const inboxes: number[] = [];
    for (let word = 0; word < SLOT_SET_WORDS; word++) {
      let members = audiences[id * SLOT_SET_WORDS + word] | audiences[alsoId * SLOT_SET_WORDS + word];
      for (; members !== 0; members &= members - 1) {
        const slot = word * 32 + 31 - Math.clz32(members & -members);
        if (slot !== this.host.slot) inboxes.push(slot * INBOX_WORDS);
      }
    }
    return inboxes;
  }

  private isMember(id: number, slot: number): boolean {
    return (this.audiences[id * SLOT_SET_WORDS + (slot >> 5)] & (1 << slot)) !== 0;
  }

  private setMember(id: number, slot: number, member: boolean): void {
    if (this.isMember(id, slot) === member) return;
    this.audiences[id * SLOT_SET_WORDS + (slot >> 5)] ^= 1 << slot;
    this.audienceSizes[id] += member ? 1 : -1;
  }

  private append(inbox: number, record: Uint8Array): void {
    const { inboxes, chunks, pool } = this;
    let chunk = inboxes[inbox + Inbox.last];
    if (chunk === 0 || chunks[chunk * CHUNK_WORDS + ProbeChunk.used] + record.length > PROBE_CHUNK_SIZE) {
      chunk = this.grow(inbox);
    }
    if (chunk === 0) {
      Atomics.add(inboxes, inbox + Inbox.lost, 1);
      return;
    }
    const used = chunk * CHUNK_WORDS + ProbeChunk.used;
    // The signal comes before a chunk's first record, so a sender that dies leaves none for a reader that is asleep.
    if (chunks[used] === 0) this.wake(inbox);
    pool.set(record, (chunk - 1) * PROBE_CHUNK_SIZE + chunks[used]);
    chunks[used] += record.length;
  }

  /** Returns the inbox's new last chunk, or 0 if it has had its share. */
  private grow(inbox: number): number {
    const { inboxes, chunks, header } = this;
    if (inboxes[inbox + Inbox.chunks] >= this.pool.length / PROBE_CHUNK_SIZE - header[ProbeState.chunksInUse])
      return 0;
    const chunk = header[ProbeState.freeChunk] || ++header[ProbeState.chunksTouched];
    const record = chunk * CHUNK_WORDS;
    header[ProbeState.freeChunk] = chunks[record + ProbeChunk.next];
    header[ProbeState.chunksInUse]++;
    chunks[record + ProbeChunk.next] = chunks[record + ProbeChunk.used] = 0;

    const last = inboxes[inbox + Inbox.last];
    if (last === 0) inboxes[inbox + Inbox.first] = chunk;
    else chunks[last * CHUNK_WORDS + ProbeChunk.next] = chunk;
    inboxes[inbox + Inbox.last] = chunk;
    inboxes[inbox + Inbox.chunks]++;
    return chunk;
  }

  private wake(inbox: number): void {
    Atomics.add(this.inboxes, inbox + Inbox.signal, 1);
    Atomics.notify(this.inboxes, inbox + Inbox.signal);
  }

  private freeFirstChunk(inbox: number): void {
    const { inboxes, chunks, header } = this;
    const chunk = inboxes[inbox + Inbox.first];
    const next = chunk * CHUNK_WORDS + ProbeChunk.next;
    inboxes[inbox + Inbox.first] = chunks[next];
    if (chunks[next] === 0) inboxes[inbox + Inbox.last] = 0;
    inboxes[inbox + Inbox.chunks]--;
    chunks[next] = header[ProbeState.freeChunk];
    header[ProbeState.freeChunk] = chunk;
    header[ProbeState.chunksInUse]--;
  }
}
