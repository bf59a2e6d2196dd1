import { fileURLToPath } from "node:url";
import ts from "typescript";

/** What a user's strict compiler says of the TypeScript file at this URL. */
export function typeErrorsOf(url) {
  const program = ts.createProgram([fileURLToPath(url)], {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: ts.ModuleKind.NodeNext,
    lib: ["lib.es2023.d.ts"],
    types: [],
  });
  return ts
    .getPreEmitDiagnostics(program)
    .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"));
}
