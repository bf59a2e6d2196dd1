import { expect, test } from "vitest";
import { runOverflowing } from "../support/overflowing.js";

test.each(["flush", "on", "detach", "profiler"])(
  "a full JS stack loses no event, and leaves no listener half attached: %s",
  (name) => {
    expect(runOverflowing(new URL("overflowing.js", import.meta.url), name)).toBe("whole\n");
  },
);
