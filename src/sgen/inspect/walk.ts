import { HEADER_SIZE, SLOT_SIZE } from "../../client/layout.js";
import type { Ref } from "../../client/types.js";
import { checkCallbacks } from "../../platform/callbacks.js";
import { SgenError, show } from "../../platform/errors.js";
import { HANDLE_KINDS } from "../../protocol/events.js";
import type { Registry } from "../../threads/registry.js";
import type { HeapVisitor } from "../api/inspection.js";
import type { Handle } from "../api/mutator.js";
import type { Core } from "../core.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../spaces.js";

const CALLBACKS = ["root", "finalizerQueue", "handle", "ephemeron", "object"] as const;

export function checkVisitor(visitor: unknown): void {
  if (typeof visitor !== "object" || visitor === null)
    throw new SgenError("BAD_ARGUMENT", `walk takes an object of callbacks, not ${show(visitor)}`);
  checkCallbacks("visitor", visitor, CALLBACKS);
}

/** However slow the visitor is, the threads that wait see that the walk goes on. */
function beating(visitor: HeapVisitor, registry: Registry): HeapVisitor {
  const entries = CALLBACKS.flatMap((name) => {
    const callback: ((...args: never[]) => void) | undefined = visitor[name];
    const call = (...args: never[]): void => {
      registry.beat();
      callback?.apply(visitor, args);
    };
    return callback ? [[name, call]] : [];
  });
  return Object.fromEntries(entries) as HeapVisitor;
}

/** Serves `heap.walk`. The world is stopped. */
export function walkHeap(core: Core, spaces: Spaces, roots: Roots, given: HeapVisitor): void {
  const { objects, memory, map } = core;
  const { handles } = roots;
  const present = (value: number): Ref => (objects.isRef(value) ? objects.resolve(value) : value) as Ref;
  const visitor = beating(given, core.registry);
  spaces.makeWalkable();

  if (visitor.root) {
    roots.forEachPrecise((ref, kind, thread) => visitor.root?.(present(ref), kind, thread));
    const wordsByThread = new Map<number, number[]>();
    roots.forEachConservativeWord(map.end, (word, thread) => {
      if (!wordsByThread.has(thread)) wordsByThread.set(thread, []);
      wordsByThread.get(thread)?.push(word);
    });
    for (const [thread, words] of wordsByThread) {
      spaces.resolveInterior(words, (ref) => visitor.root?.(present(ref), "conservative", thread));
    }
    for (const ref of spaces.cementing.cemented) visitor.root(ref as Ref, "cemented", 0);
    for (const { address } of spaces.frozen.segments)
      visitor.root((address + HEADER_SIZE) as Ref, "frozen", 0);
  }

  roots.finalizers.forEachQueued((ref, critical) => visitor.finalizerQueue?.(present(ref), critical));

  const gathered = handles.gather(false, true);
  for (const kind of HANDLE_KINDS) {
    for (const index of gathered[kind])
      visitor.handle?.(handles.handleAt(index) as Handle, kind, present(handles.targetAt(index)));
  }

  if (visitor.ephemeron) {
    spaces.forEachObject((table) => {
      objects.forEachEphemeron(table, objects.typeOf(table), (entry) => {
        const [key, value] = [memory.u32[entry >>> 2], memory.u32[(entry + SLOT_SIZE) >>> 2]];
        if (objects.isRef(key) || objects.isRef(value))
          visitor.ephemeron?.(table as Ref, present(key), present(value));
      });
    });
  }

  if (!visitor.object) return;
  const references: Ref[] = [];
  const offsets: number[] = [];
  spaces.forEachObject((ref) => {
    const type = objects.typeOf(ref);
    const add = (value: number, offset: number): void => {
      if (!objects.isRef(value)) return;
      references.push(present(value));
      offsets.push(offset);
    };
    references.length = offsets.length = 0;
    objects.forEachEdge(ref, type, {
      visit: (slot) => add(memory.u32[slot >>> 2], slot - ref),
      visitValue: (value) => add(value, -1),
    });
    visitor.object?.(ref as Ref, type, objects.sizeOf(ref, type), references, offsets);
  });
}
