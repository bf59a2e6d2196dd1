import { expect, test } from "vitest";
import { requireHeadroom } from "../../dist/objects/heap/headroom.js";
import { runOverflowing } from "../support/overflowing.js";

test.each(["object", "array", "Map", "ConcurrentMap", "take", "takeAsync", "hold", "tryHold", "dispose"])(
  "a full JS stack leaves nothing locked, half done or held: %s",
  (name) => {
    expect(runOverflowing(new URL("overflowing.js", import.meta.url), name)).toBe("whole\n");
  },
);

test("the check asks for more room than the collector, whether or not its code is optimised", () => {
  const fits = (bytes, action) => {
    try {
      Reflect.apply(action, undefined, Array(bytes / 8).fill(0));
      return true;
    } catch {
      return false;
    }
  };
  let free = 0;
  while (fits(free + 4096, () => {})) free += 4096;
  for (const calls of [0, 1_000_000]) {
    for (let i = 0; i < calls; i++) requireHeadroom();
    expect(fits(free - 72_000, requireHeadroom)).toBe(false);
    expect(fits(free - 200_000, requireHeadroom)).toBe(true);
  }
});
