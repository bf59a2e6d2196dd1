import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, test } from "vitest";

test("a schema types every name, path and result, and misuse does not compile", () => {
  const program = ts.createProgram([fileURLToPath(new URL("typed-store.ts", import.meta.url))], {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: ts.ModuleKind.NodeNext,
    lib: ["lib.es2023.d.ts"],
    types: [],
  });
  expect(
    ts
      .getPreEmitDiagnostics(program)
      .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n")),
  ).toEqual([]);
});
