import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, test } from "vitest";

test("listeners' arguments are typed by the probe's name", () => {
  const program = ts.createProgram([fileURLToPath(new URL("typed-listeners.ts", import.meta.url))], {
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
