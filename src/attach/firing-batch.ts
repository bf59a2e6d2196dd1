// Packs probe firings into one array of numbers, which is many times cheaper to send than an object for each firing.

import type { ProbeFiring } from "../probes/firings.js";
import type { StackFrame } from "./call-stack.js";

/** A script can read no more arguments than this. */
const MAX_ARGUMENTS = 10;
const FIXED_WORDS = 6;
const BATCH_WORDS = 1 << 15;

export interface FiringBatch {
  /**
   * Each firing has its provider, name, thread, timestamp and argument count, then a mask of the arguments that are
   * strings, and then the arguments. A string is stored as its index in `texts`.
   */
  readonly words: Float64Array;
  readonly texts: readonly string[];
  /** The stacks that were taken, keyed by where their firings start in `words`. */
  readonly stacks: ReadonlyMap<number, readonly StackFrame[]>;
}

export class FiringPacker {
  count = 0;
  private readonly words = new Float64Array(BATCH_WORDS);
  private readonly texts = new Map<string, number>();
  private readonly stacks = new Map<number, readonly StackFrame[]>();
  private length = 0;

  get isFull(): boolean {
    return this.length + FIXED_WORDS + MAX_ARGUMENTS > BATCH_WORDS;
  }

  add({ provider, name, thread, timestamp, args }: ProbeFiring, stack?: readonly StackFrame[]): void {
    const { words, length: at } = this;
    const count = Math.min(args.length, MAX_ARGUMENTS);
    let mask = 0;
    for (let i = 0; i < count; i++) {
      const value = args[i];
      if (typeof value === "string") mask |= 1 << i;
      words[at + FIXED_WORDS + i] = typeof value === "string" ? this.indexOf(value) : value;
    }
    words[at] = this.indexOf(provider);
    words[at + 1] = this.indexOf(name);
    words[at + 2] = thread;
    words[at + 3] = timestamp;
    words[at + 4] = count;
    words[at + 5] = mask;
    if (stack) this.stacks.set(at, stack);
    this.length += FIXED_WORDS + count;
    this.count++;
  }

  finish(): FiringBatch {
    return { words: this.words.subarray(0, this.length), texts: [...this.texts.keys()], stacks: this.stacks };
  }

  private indexOf(text: string): number {
    return this.texts.get(text) ?? this.texts.set(text, this.texts.size).size - 1;
  }
}

export function* unpackFirings({
  words,
  texts,
  stacks,
}: FiringBatch): Generator<ProbeFiring & { stack?: readonly StackFrame[] }> {
  for (let at = 0; at < words.length; at += FIXED_WORDS + words[at + 4]) {
    const args = [];
    for (let i = 0; i < words[at + 4]; i++) {
      const word = words[at + FIXED_WORDS + i];
      args.push(words[at + 5] & (1 << i) ? texts[word] : word);
    }
    const [provider, name] = [texts[words[at]], texts[words[at + 1]]];
    yield { provider, name, thread: words[at + 2], timestamp: words[at + 3], args, stack: stacks.get(at) };
  }
}
