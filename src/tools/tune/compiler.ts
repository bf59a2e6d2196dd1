// Turns a full log into the program that it recorded: what the mutator did, without what the collector did.

import { SLOT_SIZE } from "../../abi/object.js";
import { hex, SgenError, show } from "../../platform/errors.js";
import { Ev, HANDLE_KINDS, RANGE_KINDS, type LoggedType } from "../../protocol/events.js";
import type { LogEvent, TypeTable } from "../../protocol/read/types.js";
import { generationName, isRef, typeName } from "../common/event-fields.js";
import type { LogInfo, LogListener } from "../input/input.js";
import type { ScratchFile } from "../common/scratch-file.js";
import { AddressMap } from "./address-map.js";
import { Assembler } from "./assembler.js";
import { Op, PLACEMENTS, REQUESTS, type Program } from "./program.js";
import { RequestFinder } from "./requests.js";

const MAX_OBJECTS = 2 ** 32 - 1;

function cannotReexecute(reason: string): SgenError {
  return new SgenError("UNSUPPORTED", `This log cannot be re-executed: ${reason}`);
}

export class Compiler implements LogListener {
  params = "";
  objects = 0;
  readonly collections = { minor: 0, major: 0 };

  private readonly out: Assembler;
  private readonly addresses = new AddressMap();
  private readonly requests = new RequestFinder();
  private loggedTypes: TypeTable = new Map();
  /** The types that the program allocates, and a map from each one's id to its index in that list. */
  private readonly types: LoggedType[] = [];
  private readonly typeIndices = new Map<number, number>();
  /** Ranges are keyed by their recorded address. Handles are renumbered, because a handle can exceed 32 bits. */
  private readonly conservativeRanges = new Map<number, boolean>();
  private readonly handles = new Map<number, number>();
  private readonly freeHandles: number[] = [];
  private hasMutator = false;

  constructor(file: ScratchFile) {
    this.out = new Assembler(file);
  }

  start(log: LogInfo): void {
    if (log.format === "mono") throw cannotReexecute("Mono does not log a program's stores and roots");
    if (log.header.level === "light")
      throw cannotReexecute("it is a light log, and only a full one has objects");
    if (log.isTail)
      throw cannotReexecute("it lacks the program's start, because it was rotated or begun late");
    this.params = log.header.heap.params;
    this.loggedTypes = log.types;
  }

  gap(reason: string): void {
    throw cannotReexecute(`events are missing. ${reason}`);
  }

  finish(): Program {
    return { ...this.out.finish(), types: this.types };
  }

  // prettier-ignore
  event(event: LogEvent): void {
    const { spec, values } = event;
    const a = values[0], b = values[1], c = values[2];
    switch (spec) {
      case Ev.allocNursery:
      case Ev.allocLarge:
      case Ev.allocDegraded: return this.alloc(a, b, c, "normal");
      case Ev.store:
      case Ev.exchange: return this.store(a, b, c);
      case Ev.rootPush: return this.push(a);
      case Ev.rootPop: return this.pop(a);
      case Ev.rootSet: return this.setRoot(a, b);
      case Ev.moved: return this.addresses.place(a, values[4], this.objectAt(b));
      case Ev.nurserySwept:
      case Ev.majorSwept: return this.addresses.sweep(a, b);
      case Ev.allocPinned: return this.alloc(a, b, c, "pinned");
      case Ev.allocMature: return this.alloc(a, b, c, "mature");
      case Ev.frameResize: return void this.out.op(Op.resizeFrames).word(a);
      case Ev.frameSet: return this.setWord(a, b);
      case Ev.rangeAdd: return this.addRange(a, b, c);
      case Ev.rangeRemove: return this.removeRange(a);
      case Ev.handleCreate: return this.createHandle(a, b, c);
      case Ev.handleFree: return this.freeHandle(a);
      case Ev.finalizeWanted: return void this.out.op(Op.wantFinalizer).object(this.objectAt(a)).word(b);
      case Ev.finalizeInvoke: return this.out.op(Op.finalize).clearRegisters();
      case Ev.threadAttach: return this.attach(b !== 0);
      case Ev.allocFrozen: throw cannotReexecute("the program freezes objects");
      case Ev.recovery:
      case Ev.pagesMoving: throw cannotReexecute("the heap had to recover or move its pages, and not all that changed is logged");
      case Ev.clientRoots: throw cannotReexecute("the client reports its roots by callback, so their changes are not logged");
      case Ev.rangeSnapshot: throw cannotReexecute("the client writes a root range directly, so its changes are not logged");
      default: if (spec.timed) this.phase(event);
    }
  }

  private phase(event: LogEvent): void {
    if (event.spec === Ev.end) this.collections[generationName(event.values[0])]++;
    const request = this.requests.hear(event);
    if (request !== undefined) this.out.op(Op.collect).word(REQUESTS.indexOf(request)).clearRegisters();
  }

  private attach(isCollector: boolean): void {
    if (isCollector) return;
    if (this.hasMutator) {
      throw cannotReexecute("several threads use the heap, and the log has no single order for what they do");
    }
    this.hasMutator = true;
  }

  private alloc(ref: number, size: number, typeId: number, placement: (typeof PLACEMENTS)[number]): void {
    const index = this.typeIndices.get(typeId) ?? this.addType(typeId);
    const { elementSize, size: prefix, overhead } = this.types[index];
    if (elementSize === 0 && placement === "normal") this.out.op(Op.alloc).word(index);
    else {
      // Only the size is logged. The longest array of that size takes the same room, and has every slot.
      const length = elementSize === 0 ? 0 : Math.floor((size - overhead - prefix) / elementSize);
      this.out.op(Op.allocOther).word(index).word(length).word(PLACEMENTS.indexOf(placement));
    }
    if (this.objects === MAX_OBJECTS) throw cannotReexecute(`it allocates more than ${MAX_OBJECTS} objects`);
    this.addresses.place(ref, size, ++this.objects);
    this.out.clearRegisters();
    this.out.hold(this.objects);
  }

  private addType(id: number): number {
    const type = this.loggedTypes.get(id);
    if (!type) throw cannotReexecute(`it allocates type ${id}, which it never defines`);
    const name = show(typeName(this.loggedTypes, id));
    if (type.trace) throw cannotReexecute(`${name} is traced by a callback, so changes to it are not logged`);
    if (type.values || type.elementValues || type.encodedEntries || type.conservative)
      throw cannotReexecute(`${name} has encoded or conservative slots, whose bits are not logged`);
    if (type.sizeOf) throw cannotReexecute(`${name} is sized by a callback`);
    this.typeIndices.set(id, this.types.length);
    return this.types.push(type) - 1;
  }

  private store(object: number, offset: number, value: number): void {
    const { out, conservativeRanges } = this;
    const isConservative = conservativeRanges.size === 0 ? undefined : conservativeRanges.get(object);
    if (isConservative === undefined) {
      out.op(Op.store).object(this.objectAt(object)).word(offset);
      this.value(value);
      return;
    }
    out
      .op(Op.setRange)
      .word(object)
      .word(offset / SLOT_SIZE);
    if (isConservative) return this.conservativeWord(value);
    this.value(value);
    out.word(0);
  }

  private push(value: number): void {
    this.out.op(Op.push);
    this.out.setRoot(this.out.roots.length, this.value(value));
  }

  private pop(count: number): void {
    const { out } = this;
    if (count > out.roots.length) throw cannotReexecute("it pops a root that it never pushed");
    out.op(Op.pop).word(count);
    for (let i = 0; i < count; i++) out.hold(out.roots.pop() ?? 0);
  }

  private setRoot(index: number, value: number): void {
    const { out } = this;
    if (index >= out.roots.length) throw cannotReexecute("it sets a root that it never pushed");
    out.op(Op.setRoot);
    const number = this.value(value);
    out.word(index).hold(out.roots[index]);
    out.setRoot(index, number);
  }

  private setWord(index: number, word: number): void {
    this.out.op(Op.setWord).word(index);
    this.conservativeWord(word);
  }

  private addRange(address: number, slots: number, kind: number): void {
    this.conservativeRanges.set(address, RANGE_KINDS[kind] === "conservative");
    this.out.op(Op.addRange).word(address).word(slots).word(kind).clearRegisters();
  }

  private removeRange(address: number): void {
    this.conservativeRanges.delete(address);
    this.out.op(Op.removeRange).word(address);
  }

  private createHandle(handle: number, kind: number, value: number): void {
    if (HANDLE_KINDS[kind] === "toggle")
      throw cannotReexecute("a callback decides the strength of its toggle handles");
    const index = this.freeHandles.pop() ?? this.handles.size;
    this.handles.set(handle, index);
    this.out.op(Op.createHandle).word(index).word(kind);
    this.value(value);
  }

  private freeHandle(handle: number): void {
    const index = this.handles.get(handle);
    if (index === undefined) throw cannotReexecute("it frees a handle that it never made");
    this.handles.delete(handle);
    this.freeHandles.push(index);
    this.out.op(Op.freeHandle).word(index);
  }

  /** Writes an operand. Returns its object's number, or 0. */
  private value(value: number): number {
    const number = isRef(value) ? this.objectAt(value) : 0;
    if (number === 0) this.out.word(value);
    else this.out.object(number);
    return number;
  }

  /** Writes an operand and a number to add to it: an object and an offset, or null and the word itself. */
  private conservativeWord(word: number): void {
    const ref = this.addresses.refAround(word);
    this.value(ref);
    this.out.word(word - ref);
  }

  private objectAt(ref: number): number {
    const number = this.addresses.at(ref);
    if (number !== 0) return number;
    throw cannotReexecute(
      `it uses an object at ${hex(ref)} where there is none. sgen-gc replay can say more`,
    );
  }
}
