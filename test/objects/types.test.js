import { expect, test } from "vitest";
import { typeErrorsOf } from "../support/type-errors.js";

test("a schema types every name, path and result, and misuse does not compile", () => {
  expect(typeErrorsOf(new URL("typed-store.ts", import.meta.url))).toEqual([]);
});
