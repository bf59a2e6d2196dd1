import { atomic } from "sgen-gc/objects";

export const ROUNDS = 3000;

/** Contends for a lock and makes garbage, so that threads wait for each other and for collections. */
export function work(store) {
  for (let i = 0; i < ROUNDS; i++) {
    store.use("shared", (shared) => {
      shared.lock.hold(() => shared.guarded++);
      atomic.add(shared.counter, "count", 1);
      shared.latest = { text: "x".repeat(200), i };
    });
  }
}
