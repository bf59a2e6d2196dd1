import { HEADER_SIZE } from "../../abi/object.js";
import type { Ref } from "../../client/types.js";
import { SlotKind } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { checkCallbacks } from "../../platform/callbacks.js";
import { SgenError, show } from "../../platform/errors.js";
import { HANDLE_KINDS } from "../../protocol/events.js";
import type { Registry } from "../../threads/registry.js";
import type { HeapVisitor, RootKind } from "../api/inspection.js";
import type { Handle } from "../api/mutator.js";
import type { Roots } from "../roots/roots.js";
import type { Cementing } from "../space/nursery/cementing.js";
import type { Spaces } from "../space/spaces.js";
import type { ObjectModel } from "../types/object-model.js";
import type { TypeTable } from "../types/type-table.js";
import type { FinalizerTable } from "../weak/finalizer-table.js";

const CALLBACKS = ["root", "finalizerQueue", "handle", "ephemeron", "object"] as const;

export function checkVisitor(visitor: unknown): void {
  if (typeof visitor !== "object" || visitor === null)
    throw new SgenError("BAD_ARGUMENT", `walk takes an object of callbacks, not ${show(visitor)}`);
  checkCallbacks("visitor", visitor, CALLBACKS);
}

/** Serves `heap.walk`. The world is stopped. */
export class Walker {
  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly types: TypeTable,
    private readonly objects: ObjectModel,
    private readonly spaces: Spaces,
    private readonly cementing: Cementing,
    private readonly roots: Roots,
    private readonly finalizers: FinalizerTable,
  ) {}

  walk(visitor: HeapVisitor): void {
    const { handles } = this.roots;
    const { present } = this;
    this.spaces.makeWalkable();
    if (visitor.root) this.walkRoots((ref, kind, thread) => visitor.root?.(present(ref), kind, thread));
    this.finalizers.forEachQueued((ref, critical) => visitor.finalizerQueue?.(present(ref), critical));
    const gathered = handles.gather(false, true);
    const names = this.types.handleNames;
    for (const kind of HANDLE_KINDS) {
      for (const index of gathered[kind]) {
        const handle = handles.handleAt(index) as Handle;
        visitor.handle?.(handle, kind, present(handles.targetAt(index)), names.get(handle));
      }
    }
    if (visitor.ephemeron) this.spaces.forEachObject((table) => this.walkEphemerons(table, visitor));
    if (visitor.object) this.walkObjects(visitor);
  }

  /** It also beats, so that however slow the visitor is, the threads that wait see that the walk goes on. */
  private readonly present = (value: number): Ref => {
    this.registry.beat();
    return (this.objects.isRef(value) ? this.objects.resolve(value) : value) as Ref;
  };

  private walkRoots(visit: (ref: number, kind: RootKind, thread: number) => void): void {
    const { roots, spaces } = this;
    roots.forEachPrecise((ref, _, thread) => visit(ref, thread === 0 ? "range" : "stack", thread));
    const wordsByThread = new Map<number, number[]>();
    roots.forEachConservativeWord(this.memory.map.end, (word, thread) => {
      if (!wordsByThread.has(thread)) wordsByThread.set(thread, []);
      wordsByThread.get(thread)?.push(word);
    });
    for (const [thread, words] of wordsByThread)
      spaces.resolveInterior(words, (ref) => visit(ref, "conservative", thread));
    for (const ref of this.cementing.cemented) visit(ref, "cemented", 0);
    for (const { address } of spaces.frozen.segments) visit(address + HEADER_SIZE, "frozen", 0);
  }

  private walkEphemerons(table: number, visitor: HeapVisitor): void {
    const { objects, present } = this;
    const type = objects.typeOf(table);
    let key = 0;
    if (!type.layout.ephemerons) return;
    objects.forEachReference(table, type, (value, _, kind) => {
      if (kind === SlotKind.KEY) key = value;
      if (kind === SlotKind.DEPENDENT && (objects.isRef(key) || objects.isRef(value)))
        visitor.ephemeron?.(table as Ref, present(key), present(value));
    });
  }

  private walkObjects(visitor: HeapVisitor): void {
    const { objects, present, spaces } = this;
    const references: Ref[] = [];
    const offsets: number[] = [];
    spaces.forEachObject((ref) => {
      const type = objects.typeOf(ref);
      references.length = offsets.length = 0;
      objects.forEachReference(ref, type, (value, slot, kind) => {
        const target = kind === SlotKind.CONSERVATIVE ? spaces.keptBy(value) : value;
        if (kind >= SlotKind.WEAK || !objects.isRef(target)) return;
        references.push(present(target));
        offsets.push(slot === 0 ? -1 : slot - ref);
      });
      visitor.object?.(present(ref), type, objects.sizeOf(ref, type), references, offsets);
    });
  }
}
