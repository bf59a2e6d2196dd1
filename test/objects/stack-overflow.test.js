import { expect, test } from "vitest";
import { runOverflowing } from "../support/overflowing.js";

test.each(["object", "array", "Map", "ConcurrentMap", "take", "takeAsync", "hold", "tryHold", "dispose"])(
  "a full JS stack leaves nothing locked, half done or held: %s",
  (name) => {
    expect(runOverflowing(new URL("overflowing.js", import.meta.url), name)).toBe("whole\n");
  },
);
