import type { HeapType, Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import { SgenError, show } from "../../platform/errors.js";
import { checkOptions } from "../../platform/options.js";
import type { Allocation, Mutator } from "../api/mutator.js";
import type { Runtime } from "../runtime.js";
import { plainAccessors } from "./accessors.js";
import { BulkOperations } from "./bulk.js";
import { Checks, checkedAccessors } from "./checks.js";
import { forwardingAccessors } from "./forwarding.js";
import { inlinePaths, type SlowPaths } from "./inline.js";
import { loggedAccessors, loggedPaths } from "./logged.js";
import { rootAccess } from "./root-access.js";
import { Locks } from "./synchronization.js";

/** Builds this thread's mutator from the layers that the heap's options call for, and no others. */
export function createMutator(runtime: Runtime): { mutator: Mutator; close(): void } {
  const { core, spaces, roots, session } = runtime;
  const thread = roots.threads.own;
  const isTracing = (): boolean => runtime.collector.phases.tracing;
  const log = core.events.full ? core.events.log : undefined;
  const check = new Checks(core, spaces, session, isTracing);
  const slow = slowPaths(runtime);
  if (core.config.checked) session.checkRoot = (ref) => check.value(ref);

  const plain = inlinePaths(core, session, thread, slow);
  const inline = log ? loggedPaths(plain, core, log, session, thread, slow) : plain;
  const direct = log
    ? loggedAccessors(plainAccessors(core, plain), core, log, thread)
    : plainAccessors(core, plain);
  const forwarding = core.config.compaction === "concurrent" ? forwardingAccessors(direct, core) : direct;
  const accessors = core.config.checked ? checkedAccessors(forwarding, check) : forwarding;
  const bulk = new BulkOperations(core, spaces, roots.finalizers, check, direct);
  const locks = new Locks(core, session, thread, check, forwarding, bulk);

  const methods: Mutator = {
    run: (fn) => session.run(fn),
    critical: (fn) => session.critical(fn),
    blocking: (fn, options) => {
      checkOptions("blocking", options, ["scan"]);
      return session.blocking(fn, options?.scan);
    },
    enter: () => session.stepIn(),
    leave: () => session.stepOut(),
    safepoint: inline.safepoint,
    alloc: inline.alloc,
    allocArray: inline.allocArray,
    ...otherAllocation(runtime, check, bulk, inline.allocArray),
    ...accessors,
    ...rootAccess(core, roots, session, check, inline, isTracing),
    ...bound(bulk, ["copyElements", "copyStruct", "readBytes", "writeBytes", "readString", "dimension"]),
    ...bound(bulk, ["hash", "isFrozen", "suppressFinalize", "reRegisterFinalize"]),
    ...bound(locks, ["lock", "tryLock", "unlock", "withLock", "recoverLock", "wait", "waitAsync", "signal"]),
  };
  // A copy, because an object that was built up piece by piece is a dictionary to V8, and slow to call through.
  const mutator = Object.fromEntries(Object.entries(methods)) as unknown as Mutator;

  const close = (): void => {
    locks.close();
    // The plain accessors check nothing, so those who call through the mutator learn of the close this way.
    for (const name of Object.keys(mutator)) Object.assign(mutator, { [name]: () => session.requireOpen() });
  };
  return { mutator, close };
}

function bound<T extends object, Name extends keyof T>(object: T, names: Name[]): Pick<T, Name> {
  return Object.fromEntries(
    names.map((name) => [name, (object[name] as () => unknown).bind(object)]),
  ) as Pick<T, Name>;
}

function slowPaths({ core, session, roots, allocator }: Runtime): SlowPaths {
  return {
    alloc: (type) => {
      const own = core.types.own(type);
      if (own.elementSize > 0)
        throw new SgenError("BAD_ARGUMENT", `${own.label} is an array type: use allocArray`);
      return allocator.allocate(own, undefined, "young");
    },
    allocArray: (type, length) => {
      const own = flat(core.types.own(type));
      if (own.elementSize === 0)
        throw new SgenError("BAD_ARGUMENT", `${own.label} is a fixed-size type: use alloc`);
      return allocator.allocate(own, length, "young");
    },
    pushFailed: () => {
      session.requireInside("push a root");
      throw roots.threads.own.overflow();
    },
    popFailed: () => {
      session.requireInside("pop a root");
      throw new SgenError("ROOT_STACK_UNDERFLOW", "pop was called with no root on this thread's stack");
    },
  };
}

function flat(type: VTable): VTable {
  if (type.layout.rank <= 1) return type;
  throw new SgenError("BAD_ARGUMENT", `${type.label} has ${type.layout.rank} dimensions: use allocGrid`);
}

function otherAllocation(
  { core, roots, session, allocator, freezer }: Runtime,
  check: Checks,
  bulk: BulkOperations,
  allocArray: Allocation["allocArray"],
): Omit<Allocation, "alloc" | "allocArray"> {
  const { types, objects } = core;
  const { u16, u32 } = core.memory;
  const thread = roots.threads.own;
  return {
    allocPinned: (type, length) => allocator.allocate(flat(types.own(type)), length, "pinned"),
    allocMature: (type, length) => allocator.allocate(flat(types.own(type)), length, "mature"),
    allocBatch: (type, maxCount) => allocator.allocateBatch(types.own(type), maxCount),

    allocGrid: (given: HeapType, dimensions) => {
      const type = types.own(given);
      const { rank } = type.layout;
      const valid =
        Array.isArray(dimensions) &&
        dimensions.length === rank &&
        Array.from(dimensions).every((each) => typeof each === "number" && each >>> 0 === each);
      if (rank === 0 || !valid) {
        const shown = Array.isArray(dimensions) ? `[${dimensions.map(show).join(", ")}]` : show(dimensions);
        throw new SgenError(
          "BAD_LENGTH",
          `${type.label} takes ${rank} dimensions, each a whole number from 0 up, not ${shown}`,
        );
      }
      const length = dimensions.reduce((product: number, each: number) => product * each, 1);
      const ref = allocator.allocate(type, length, "young");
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
      for (let i = 0; i < text.length; i++) u16[(ref >>> 1) + i] = text.charCodeAt(i);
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
        if (type.afterCopy) session.guarded(() => type.afterCopy?.(copy, original, objects.raw));
        return copy;
      } finally {
        thread.popTo(slot);
      }
    },

    freeze: (ref) => {
      check.object(ref);
      return freezer.freeze(ref);
    },
  };
}
