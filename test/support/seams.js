import { onTestFinished } from "vitest";

/** Until the test ends, calls `visit` whenever this thread passes the seam. It returns true to plant the fault there. */
export function atSeam(seam, visit) {
  globalThis.sgenGcSeam = (name) => name === seam && visit();
  onTestFinished(() => delete globalThis.sgenGcSeam);
}
