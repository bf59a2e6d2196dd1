// Runs a compiled program on a heap, through the public API alone.

import { readSync } from "node:fs";
import type { Frame, Handle, Heap, HeapType, Mutator, Ref, RootRange, RootSlot } from "../../index.js";
import { HANDLE_KINDS, RANGE_KINDS, type LoggedType } from "../../protocol/events.js";
import * as P from "./program.js";
import type { Program } from "./program.js";

const { Op } = P;

const REQUESTS: Record<P.Request, (heap: Heap) => unknown> = {
  minor: (heap) => heap.collect({ generation: 0 }),
  major: (heap) => heap.collect(),
  concurrent: (heap) => heap.collect({ concurrent: true }),
  finishCycle: (heap) => heap.collect({ runningCycle: "force" }),
  awaitCycle: (heap) => heap.waitFor("cycle"),
};

interface Tracker {
  readonly handle: Handle;
  usesLeft: number;
}

export class Interpreter {
  /** The most weak handles that were needed at once. */
  peakTrackers = 0;

  private readonly m: Mutator;
  private readonly types: HeapType[];
  private readonly words = new Uint32Array(P.PIECE_WORDS);
  private at = 0;

  private readonly registers = new Uint32Array(P.REGISTER_COUNT);
  private nextRegister = 0;
  private objects = 0;
  private trackedSoFar = 0;
  private readonly trackers = new Map<number, Tracker>();

  private readonly roots: RootSlot[] = [];
  private readonly frames: { frame: Frame; start: number }[] = [];
  private frameWords = 0;
  private readonly ranges = new Map<number, RootRange>();
  private readonly handles: Handle[] = [];
  /** Finalizers run in batches, but the recorded objects left their queue one by one. These stand in for that queue. */
  private readonly finalized: Handle[] = [];
  private finalizedNext = 0;

  constructor(
    private readonly heap: Heap,
    private readonly program: Program,
  ) {
    this.m = heap.mutator;
    this.types = program.types.map((type, index) => this.define(type, index));
  }

  run(): void {
    const { fd, pieces } = this.program;
    this.m.run(() => {
      let position = 0;
      for (const length of pieces) {
        position += readSync(fd, this.words, 0, length * this.words.BYTES_PER_ELEMENT, position);
        for (this.at = 0; this.at < length;) this.step();
      }
    });
  }

  private step(): void {
    const { m } = this;
    const op = this.word();
    if (op === Op.alloc) this.born(m.alloc(this.types[this.word()]));
    else if (op === Op.store) {
      const object = this.value();
      const offset = this.word();
      const value = this.value();
      // Under other options, an object that was only weakly held can be gone by now.
      if (object !== 0) m.setRef(object, offset, value);
    } else if (op === Op.push) this.roots.push(m.push(this.value()));
    else if (op === Op.pop) {
      for (let count = this.word(); count > 0; count--) {
        this.roots.pop();
        this.hold(m.pop());
      }
    } else if (op === Op.setRoot) {
      const value = this.value();
      const slot = this.roots[this.word()];
      this.hold(m.getRoot(slot));
      m.setRoot(slot, value);
    } else this.rareStep(op);
  }

  // prettier-ignore
  private rareStep(op: number): void {
    const { m, heap, ranges } = this;
    switch (op) {
      case Op.allocOther: return this.born(this.allocate(this.word(), this.word(), this.word()));
      case Op.resizeFrames: return this.resizeFrames(this.word());
      case Op.setWord: return this.setWord(this.word(), this.offsetValue());
      case Op.addRange: return void ranges.set(this.word(), heap.addRootRange({ slots: this.word(), kind: RANGE_KINDS[this.word()] }));
      case Op.setRange: return m.setRangeRoot(this.range(), this.word(), this.offsetValue());
      case Op.removeRange: return heap.removeRootRange(this.range());
      case Op.createHandle: return this.createHandle(this.word(), this.word(), this.value());
      case Op.freeHandle: return m.freeHandle(this.handles[this.word()]);
      case Op.wantFinalizer: return this.wantFinalizer(this.value(), this.word());
      case Op.finalize: return this.finalizeOne();
      default: REQUESTS[P.REQUESTS[this.word()]](heap);
    }
  }

  private word(): number {
    return this.words[this.at++];
  }

  private value(): Ref {
    const word = this.word();
    const kind = word & P.OPERAND_KIND_MASK;
    if (kind === P.IN_REGISTER) return this.registers[word >>> P.OPERAND_INDEX_SHIFT] as Ref;
    if (kind === P.ON_ROOT_STACK) return this.m.getRoot(this.roots[word >>> P.OPERAND_INDEX_SHIFT]);
    return kind === P.TRACKED ? this.tracked(this.word()) : (word as Ref);
  }

  private offsetValue(): Ref {
    return ((this.value() + this.word()) >>> 0) as Ref;
  }

  private range(): RootRange {
    return this.ranges.get(this.word()) as RootRange;
  }

  private hold(ref: Ref): void {
    this.registers[this.nextRegister] = ref;
    this.nextRegister = (this.nextRegister + 1) % P.REGISTER_COUNT;
  }

  private born(ref: Ref): void {
    this.hold(ref);
    const { trackedObjects, trackedUses } = this.program;
    this.objects++;
    if (this.trackedSoFar === trackedObjects.length || trackedObjects[this.trackedSoFar] !== this.objects)
      return;
    const handle = this.m.createHandle(ref, "weak-track");
    this.trackers.set(this.objects, { handle, usesLeft: trackedUses[this.trackedSoFar++] });
    this.peakTrackers = Math.max(this.peakTrackers, this.trackers.size);
  }

  private tracked(number: number): Ref {
    const tracker = this.trackers.get(number) as Tracker;
    const ref = this.m.deref(tracker.handle);
    if (--tracker.usesLeft === 0) {
      this.m.freeHandle(tracker.handle);
      this.trackers.delete(number);
    }
    this.hold(ref);
    return ref;
  }

  private allocate(index: number, length: number, placement: number): Ref {
    const { m } = this;
    const type = this.types[index];
    const { rank } = this.program.types[index];
    if (rank > 1) return m.allocGrid(type, [length, ...new Array<number>(rank - 1).fill(1)]);
    const given = type.elementSize === 0 ? undefined : length;
    if (P.PLACEMENTS[placement] === "pinned") return m.allocPinned(type, given);
    return P.PLACEMENTS[placement] === "mature" ? m.allocMature(type, given) : m.allocArray(type, length);
  }

  private resizeFrames(words: number): void {
    const { frames, m } = this;
    for (let top; this.frameWords > words && (top = frames.pop()); this.frameWords = top.start)
      m.popFrame(top.frame);
    if (words > this.frameWords)
      frames.push({ frame: m.pushFrame(words - this.frameWords), start: this.frameWords });
    this.frameWords = words;
  }

  private setWord(index: number, word: number): void {
    const holder = this.frames.findLast(({ start }) => start <= index);
    if (holder) this.m.setWord(holder.frame, index - holder.start, word);
  }

  private createHandle(index: number, kind: number, value: Ref): void {
    this.handles[index] = this.m.createHandle(value, HANDLE_KINDS[kind]);
  }

  private wantFinalizer(ref: Ref, wanted: number): void {
    if (ref === 0) return;
    if (wanted === 0) this.m.suppressFinalize(ref);
    else this.m.reRegisterFinalize(ref);
  }

  private finalizeOne(): void {
    const { finalized } = this;
    if (this.finalizedNext === finalized.length) {
      finalized.length = this.finalizedNext = 0;
      this.heap.runFinalizers();
    }
    if (this.finalizedNext < finalized.length) this.m.freeHandle(finalized[this.finalizedNext++]);
  }

  /** The recorded finalizers' effects are already operations of the program, so this finalizer need not repeat them. */
  private define(type: LoggedType, index: number): HeapType {
    const { size, refs, weak, elementSize, elementRefs, elementWeak, ephemerons, rank } = type;
    // Types of different domains can have had one name.
    const name = `Type${index}`;
    const finalize = (ref: Ref): void => void this.finalized.push(this.m.createHandle(ref));
    const common = { name, ...(type.finalizable && { finalize, critical: type.critical }) };
    const prefix = size > 0 ? { size, refs, weak } : undefined;
    if (type.string) return this.heap.defineStringType({ name, prefix });
    if (elementSize === 0) return this.heap.defineType({ ...common, size, refs, weak });
    const elements = { elementSize, refs: elementRefs, weak: elementWeak };
    return this.heap.defineArrayType({ ...common, ...elements, prefix, ephemerons, rank });
  }
}
