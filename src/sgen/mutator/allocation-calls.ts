// The mutator's calls that allocate, with the checks of their arguments.

import type { Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError, show } from "../../platform/errors.js";
import type { ThreadStatus } from "../../threads/status.js";
import type { Allocation } from "../api/mutator.js";
import type { Session } from "../control/session.js";
import type { ThreadState } from "../roots/thread-state.js";
import type { ObjectModel } from "../types/object-model.js";
import type { TypeTable } from "../types/type-table.js";
import type { ObjectAllocator } from "./allocator.js";
import type { BulkOperations } from "./bulk.js";
import type { Checks } from "./checks.js";
import type { SlowPaths } from "./inline.js";

export function slowPaths(
  types: TypeTable,
  thread: ThreadState,
  session: Session,
  allocator: ObjectAllocator,
): SlowPaths {
  return {
    alloc: (given) => {
      const type = types.own(given);
      if (type.elementSize > 0)
        throw new SgenError("BAD_ARGUMENT", `${type.label} is an array type: use allocArray`);
      return allocator.allocate(type, undefined, "young");
    },
    allocArray: (given, length) => {
      const type = flat(types.own(given));
      if (type.elementSize === 0)
        throw new SgenError("BAD_ARGUMENT", `${type.label} is a fixed-size type: use alloc`);
      return allocator.allocate(type, length, "young");
    },
    poll: () => session.poll(),
    pushFailed: () => {
      session.status.requireInside("push a root");
      throw thread.overflow();
    },
    popFailed: () => {
      session.status.requireInside("pop a root");
      throw new SgenError("ROOT_STACK_UNDERFLOW", "pop was called with no root on this thread's stack");
    },
  };
}

export function rarerAllocation(
  { u16, u32 }: LinearMemory,
  types: TypeTable,
  objects: ObjectModel,
  thread: ThreadState,
  status: ThreadStatus,
  allocator: ObjectAllocator,
  check: Checks,
  bulk: BulkOperations,
  allocArray: Allocation["allocArray"],
): Omit<Allocation, "alloc" | "allocArray" | "freeze"> {
  return {
    allocPinned: (type, length) => allocator.allocate(flat(types.own(type)), length, "pinned"),
    allocMature: (type, length) => allocator.allocate(flat(types.own(type)), length, "mature"),
    allocBatch: (type, maxCount) => allocator.allocateMany(types.own(type), maxCount, false),
    allocList: (type, maxCount) => allocator.allocateMany(types.own(type), maxCount, true).first,
    allocGrid: (given, dimensions) => {
      const type = types.own(given);
      const { rank } = type.layout;
      const isValid =
        Array.isArray(dimensions) &&
        dimensions.length === rank &&
        Array.from(dimensions).every((each) => typeof each === "number" && each >>> 0 === each);
      if (rank === 0 || !isValid) {
        const shown = Array.isArray(dimensions) ? `[${dimensions.map(show).join(", ")}]` : show(dimensions);
        throw new SgenError(
          "BAD_LENGTH",
          `${type.label} takes ${rank} dimensions, each a whole number from 0 up, not ${shown}`,
        );
      }
      const ref = allocator.allocate(
        type,
        dimensions.reduce((product: number, each: number) => product * each, 1),
        "young",
      );
      if (rank > 1) u32.set(dimensions, bulk.boundsOf(ref, type) / 4);
      return ref;
    },
    allocString: (given, text) => {
      const type = types.own(given);
      if (!type.layout.string)
        throw new SgenError("BAD_ARGUMENT", `${type.label} is not a string type: use defineStringType`);
      if (typeof text !== "string")
        throw new SgenError("BAD_ARGUMENT", `allocString takes a string, not ${show(text)}`);
      const ref = allocArray(type, text.length);
      const first = (ref + type.size) >>> 1;
      for (let i = 0; i < text.length; i++) u16[first + i] = text.charCodeAt(i);
      return ref;
    },
    clone: (ref) => {
      const type = check.object(ref);
      const slot = thread.push(ref);
      try {
        const copy = allocator.allocate(
          type,
          type.elementSize > 0 ? objects.lengthOf(ref) : undefined,
          "young",
        );
        const original = objects.resolve(u32[slot]) as Ref;
        bulk.copyContents(copy, original, type);
        if (type.afterCopy) status.guarded(() => type.afterCopy?.(copy, original, objects.raw));
        return copy;
      } finally {
        if (status.inside) thread.popTo(slot);
      }
    },
  };
}

function flat(type: VTable): VTable {
  if (type.layout.rank <= 1) return type;
  throw new SgenError("BAD_ARGUMENT", `${type.label} has ${type.layout.rank} dimensions: use allocGrid`);
}
