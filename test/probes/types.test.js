import { expect, test } from "vitest";
import { typeErrorsOf } from "../support/type-errors.js";

test("listeners' arguments are typed by the probe's name", () => {
  expect(typeErrorsOf(new URL("typed-listeners.ts", import.meta.url))).toEqual([]);
});
