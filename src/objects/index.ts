export { atomic } from "./atomic.js";
export { BlockingQueue, ConcurrentMap, Lock } from "./concurrent.js";
export type { QueueOptions, WaitOptions } from "./concurrent.js";
export type { Retained, ViewToken } from "./retained.js";
export { openStore } from "./store.js";
export type { Store } from "./store.js";
export { ref, struct } from "./struct.js";
export type { StructClass } from "./struct.js";
