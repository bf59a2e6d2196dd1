export { atomic } from "./atomic.js";
export { BlockingQueue, ConcurrentMap, Lock } from "./concurrent.js";
export type { QueueOptions, WaitOptions } from "./concurrent.js";
export type { RetainedView, ViewToken } from "./retained.js";
export type { StructFields } from "./schema.js";
export { openStore } from "./store.js";
export type { Store } from "./store.js";
export { ref, struct } from "./struct.js";
export type { RefField, StructClass, StructValue } from "./struct.js";
