// Serves sgen.h, whose calls out are the mutator's own. The header declares each import.
//
// The module runs inside `run`. Wasm passes an address as a signed number, so whoever receives one makes it unsigned.

import { CType } from "../abi/compiled.js";
import { Header } from "../abi/heap-records.js";
import { MAX_SMALL_SIZE, Vtable } from "../abi/object.js";
import type { Call } from "../compiled/exports.js";
import { SgenError } from "../index.js";
import type { Handle, Heap, HeapType, Ref, RootSlot } from "../index.js";
import { nullIfFull } from "./full-heap.js";

const ref = (address: number): Ref => (address >>> 0) as Ref;

export function sgenImports(heap: Heap): Record<string, Call | number> {
  const { memory, mutator: m, traits } = heap;
  const types = new Map<number, HeapType>();
  // While the heap pretenures, every object comes this way, so a call makes no closure and opens no scope.
  const allocating =
    (allocate: (type: HeapType, length: number) => Ref): Call =>
    (address, length) => {
      let type = types.get(address);
      if (!type) types.set(address, (type = defineType(heap, address >>> 2)));
      try {
        return allocate(type, length >>> 0);
      } catch (error) {
        return nullIfFull(error);
      }
    };
  return {
    "sgen.global.header": memory.header,
    "sgen.global.thread": memory.thread,
    "sgen.global.barrierFrom": traits.inlineAccess ? memory.u32[memory.header / 4 + Header.nurseryEnd] : 0,
    "sgen.alloc": allocating((type) => m.alloc(type)),
    "sgen.allocArray": allocating(m.allocArray),
    "sgen.allocPinned": allocating((type, length) =>
      m.allocPinned(type, type.elementSize ? length : undefined),
    ),
    "sgen.store": (object, slot, value) => m.setRef(ref(object), (slot - object) | 0, ref(value)),
    "sgen.hash": (object) => m.hash(ref(object)),
    "sgen.push": (object) => m.push(ref(object)),
    "sgen.pop": () => m.pop(),
    "sgen.popTo": (slot) => m.popTo(slot as RootSlot),
    "sgen.setRoot": (slot, object) => m.setRoot(slot as RootSlot, ref(object)),
    "sgen.addRoots": (address, slots) =>
      void heap.addRootRange({ kind: "precise", address: address >>> 0, slots }),
    "sgen.createHandle": (object, weak) => m.createHandle(ref(object), weak ? "weak" : "normal"),
    "sgen.deref": (handle) => m.deref(handle as Handle),
    "sgen.freeHandle": (handle) => m.freeHandle(handle as Handle),
    "sgen.collect": (generation) => void heap.collect({ generation: generation as 0 | 1 }),
    "sgen.safepoint": () => m.safepoint(),
  };
}

/** Returns what wraps an export, so that it runs inside the heap. */
export function insideHeap({ mutator, traits }: Heap): (call: Call) => Call {
  if (traits.concurrentCompaction) {
    throw new SgenError("BAD_OPTION", "sgen.h reads objects directly, so compaction cannot be concurrent");
  }
  return (call) =>
    (...args) =>
      mutator.run(() => call(...args));
}

/** Defines the `sgen_type` at word index `at`, and fills in what its inline allocation needs. */
function defineType(heap: Heap, at: number): HeapType {
  const { u8, u32: words } = heap.memory;
  const offsets = (field: number): number[] => {
    const [count, address] = [words[at + field], words[at + field + 1]];
    return [...words.subarray(address / 4, address / 4 + count)];
  };
  const nameAt = words[at + CType.name];
  if (nameAt === 0) throw new SgenError("BAD_LAYOUT", "An sgen_type needs a name");
  const name = new TextDecoder().decode(u8.slice(nameAt, u8.indexOf(0, nameAt)));
  const fields = { size: words[at + CType.size], refs: offsets(CType.refs) };
  const elementSize = words[at + CType.elementSize];
  const type =
    elementSize === 0
      ? heap.defineType({ name, ...fields })
      : heap.defineArrayType({ name, prefix: fields, elementSize, refs: offsets(CType.elementRefs) });
  const baseSize = words[type.address / 4 + Vtable.baseSize];
  words[at + CType.inlineSize] = heap.traits.inlineAccess ? baseSize : MAX_SMALL_SIZE + 1;
  words[at + CType.vtable] = type.address;
  return type;
}
