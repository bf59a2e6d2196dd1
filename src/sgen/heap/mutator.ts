import { checkOptions } from "../../platform/options.js";
import type { Mutator, MutatorCalls } from "../api/mutator.js";
import { plainAccessors, typeTests } from "../mutator/accessors.js";
import { rarerAllocation, slowPaths } from "../mutator/allocation-calls.js";
import { BulkOperations } from "../mutator/bulk.js";
import { forwardingOver } from "../mutator/forwarding.js";
import { generalAccessors } from "../mutator/general-accessors.js";
import { Identity } from "../mutator/identity.js";
import { inlinePaths } from "../mutator/inline.js";
import { Mutexes } from "../mutator/mutexes.js";
import { pretenuringPaths } from "../mutator/pretenuring.js";
import { rootAccess } from "../mutator/root-access.js";
import { StoreLog } from "../mutator/store-log.js";
import { huntingSafepoints } from "../mutator/stress.js";
import type { Parts } from "../wiring/parts.js";

/** These run the program's own code, or log for themselves with nothing in between. */
const UNGUARDED: readonly (keyof Mutator)[] = [
  "run",
  "critical",
  "blocking",
  "withLock",
  "tryWithLock",
  "recoverLock",
  "alloc",
  "setRef",
  "getRef",
  "push",
  "pop",
  "getRoot",
  "setRoot",
];

/** Builds this thread's mutator from the layers that the heap's options call for, and no others. */
export function createMutator(parts: Parts): { mutator: Mutator; close(): void } {
  const { memory, config, events, types, objects, cards, spaces, roots, session, allocator, check, stress } =
    parts;
  const { status } = session;
  const thread = roots.threads.own;
  const writer = events.logsStores ? events.logs.first : undefined;
  const log = writer && new StoreLog(memory, events, writer, cards.dirty);
  const forward = config.compaction === "concurrent" ? forwardingOver(memory, objects) : undefined;

  const slow = pretenuringPaths(
    memory,
    types.owner,
    thread,
    spaces.major.ownAllocator,
    slowPaths(types, thread, session, allocator),
  );
  if (log) slow.alloc = log.guard(slow.alloc);
  const unlogged = inlinePaths(memory, cards.dirty, types.owner, thread, slow);
  const inline = log?.inlinePaths(unlogged, types.owner, thread, slow) ?? unlogged;
  const plain = plainAccessors(memory, types, objects, cards.dirty, inline);
  const layers = { check: config.checked ? check : undefined, forward, log };
  const bulk = new BulkOperations(memory, types, objects, events, cards.dirty, check, inline.setRef);
  const identity = new Identity(memory, parts.registry, objects, events, spaces, parts.finalizerTable, check);
  const mutexes = new Mutexes(
    memory,
    parts.registry,
    parts.watchdog,
    objects,
    thread,
    session,
    check,
    identity,
  );

  const methods: MutatorCalls = {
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
    freeze: (ref) => (check.object(ref), parts.freezer.freeze(ref)),
    ...rarerAllocation(memory, types, objects, thread, status, allocator, check, bulk, inline.allocArray),
    ...(config.checked || forward || log ? generalAccessors(plain, objects, events, layers) : plain),
    ...rootAccess(
      memory,
      config,
      parts.client,
      types,
      events,
      cards.dirty,
      roots,
      session,
      check,
      inline,
      plain,
    ),
    ...bound(bulk, ["copyElements", "copyStruct", "readBytes", "writeBytes", "readString", "dimension"]),
    ...bound(identity, ["hash", "isFrozen", "objectAt", "suppressFinalize", "reRegisterFinalize"]),
    ...bound(mutexes, [
      "lock",
      "tryLock",
      "unlock",
      "withLock",
      "tryWithLock",
      "recoverLock",
      "wait",
      "waitAsync",
      "signal",
    ]),
  };
  Object.assign(methods, typeTests(types, objects, methods.typeOf));
  if (config.hunts) Object.assign(methods, huntingSafepoints({ ...methods }, status, stress));

  // It is copied, because an object that was built up piece by piece is a dictionary to V8, and slow to call through.
  const entries = Object.entries(methods).map(([name, method]) => [
    name,
    log && !UNGUARDED.includes(name as keyof Mutator) ? log.guard(method) : method,
  ]);
  const mutator = Object.fromEntries(entries) as Mutator;
  const close = (): void => {
    mutexes.close();
    // The plain accessors check nothing, so those who call through the mutator learn of the close this way.
    for (const name of Object.keys(mutator)) Object.assign(mutator, { [name]: () => status.requireOpen() });
  };
  return { mutator, close };
}

function bound<T extends object, Name extends keyof T>(object: T, names: Name[]): Pick<T, Name> {
  return Object.fromEntries(
    names.map((name) => [name, (object[name] as () => unknown).bind(object)]),
  ) as Pick<T, Name>;
}
