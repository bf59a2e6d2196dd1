// Writes api/: what each entry point declares, with every type that it reaches, and the command's flags.
// With --check it writes nothing, and fails if api/ differs. It reads dist/, so build first.

import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { format, resolveConfig } from "prettier";
import ts from "typescript";

const ROOT = join(import.meta.dirname, "..");
const DIST = join(ROOT, "dist");
const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const entries = Object.entries(manifest.exports)
  .filter(([, target]) => target.types)
  .map(([path, target]) => ({ name: manifest.name + path.slice(1), file: join(ROOT, target.types) }));

const program = ts.createProgram(
  entries.map((entry) => entry.file),
  { module: ts.ModuleKind.NodeNext, noLib: true, types: [] },
);
const checker = program.getTypeChecker();
const printer = ts.createPrinter({ removeComments: true });

const resolved = (symbol) =>
  symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
const byName = (a, b) => (a.name < b.name ? -1 : Number(a.name > b.name));
const exportsOf = (entry) =>
  checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry.file)));

/** The top-level statements of this package that declare `symbol`. */
function statementsOf(symbol) {
  return (symbol.declarations ?? [])
    .map((node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node))
    .filter((node) => node.parent && ts.isSourceFile(node.parent) && node.parent.fileName.startsWith(DIST));
}

/** Adds to `reached` whatever its members mention, short of the symbols in `elsewhere`. */
function close(reached, elsewhere) {
  const visit = (node) => {
    const found = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
    const symbol = found && resolved(found);
    if (symbol && !elsewhere.has(symbol) && statementsOf(symbol).length > 0) reached.add(symbol);
    ts.forEachChild(node, visit);
  };
  for (const symbol of reached) statementsOf(symbol).forEach(visit);
  return reached;
}

function declarationOf(symbol) {
  const print = (node) => printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile());
  return statementsOf(symbol)
    .map((node) => print(node).replace(/^export /, ""))
    .join("\n");
}

function exportedDeclarationOf(symbol) {
  const target = resolved(symbol);
  const isTypeOnly =
    target.flags & ts.SymbolFlags.Value && symbol.declarations.some(ts.isTypeOnlyExportDeclaration);
  const clause = target.name === symbol.name ? symbol.name : `${target.name} as ${symbol.name}`;
  if (!isTypeOnly && clause === symbol.name) return declarationOf(target).replace(/^(?=\w)/gm, "export ");
  return `${declarationOf(target)}\nexport ${isTypeOnly ? "type " : ""}{ ${clause} };`;
}

function entryReport(entry) {
  const exported = exportsOf(entry).sort(byName);
  const own = new Set(exported.map(resolved));
  const ofMain = new Set(exportsOf(entries[0]).map(resolved));
  const hidden = [...close(new Set(own), ofMain)].filter((symbol) => !own.has(symbol)).sort(byName);
  const section = (title, parts) =>
    parts.length ? `## ${title}\n\n\`\`\`ts\n${parts.join("\n\n")}\n\`\`\`\n` : "";
  return [
    section("Exported", exported.map(exportedDeclarationOf)),
    section("Mentioned above, but not exported", hidden.map(declarationOf)),
  ].join("\n");
}

async function commandReport() {
  const main = join(ROOT, manifest.bin[manifest.name]);
  const help = async (...words) =>
    (await promisify(execFile)(process.execPath, [main, ...words, "--help"])).stdout;
  const section = (title, text) => `## ${title}\n\n\`\`\`text\n${text.trimEnd()}\n\`\`\`\n`;
  const overview = await help();
  const commands = [...overview.matchAll(/^ {2}sgen-gc (\w+)/gm)].map((match) => match[1]);
  const sections = await Promise.all(commands.map(async (name) => section(name, await help(name))));
  return [section("Commands", overview), ...sections].join("\n");
}

const reports = [
  ...entries.map((entry) => [entry.name.split("/").at(-1), `\`${entry.name}\``, entryReport(entry)]),
  ["command", "The `sgen-gc` command", await commandReport()],
];
for (const [name, title, body] of reports) {
  const filepath = join(ROOT, "api", `${name}.md`);
  const page = `# ${title}\n\n\`npm run api\` writes this file. Whatever it lists must keep working.\n\n${body}`;
  const text = await format(page, { ...(await resolveConfig(filepath)), filepath });
  if (!process.argv.includes("--check")) {
    mkdirSync(join(ROOT, "api"), { recursive: true });
    writeFileSync(filepath, text);
  } else if (!existsSync(filepath) || readFileSync(filepath, "utf8") !== text) {
    console.error(`api/${name}.md differs from the build. Run \`npm run api\`, and review the change.`);
    process.exitCode = 1;
  }
}
