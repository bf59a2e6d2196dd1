// Writes api/: API Extractor's report of each entry point, and the command's flags.
// With --check it writes nothing, and fails if api/ differs. It reads dist/, so build first.

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";

const ROOT = join(import.meta.dirname, "..");
const DRAFTS = join(ROOT, "build", "api");
const packageJsonFullPath = join(ROOT, "package.json");
const manifest = JSON.parse(readFileSync(packageJsonFullPath, "utf8"));

function entryReport(name, declarations) {
  const silent = { default: { logLevel: "none" } };
  const configObject = {
    projectFolder: ROOT,
    mainEntryPointFilePath: join(ROOT, declarations),
    compiler: { overrideTsconfig: { extends: "./tsconfig.json", files: [declarations], include: [] } },
    newlineKind: "lf",
    apiReport: {
      enabled: true,
      reportFileName: name,
      reportFolder: DRAFTS,
      reportTempFolder: DRAFTS,
      includeForgottenExports: true,
    },
    messages: { extractorMessageReporting: silent, tsdocMessageReporting: silent },
  };
  const config = ExtractorConfig.prepare({ configObject, packageJsonFullPath });
  const messageCallback = (message) => (message.handled = message.logLevel !== "error");
  if (!Extractor.invoke(config, { localBuild: true, messageCallback }).succeeded) process.exitCode = 1;
  // The comments only say which declarations have documentation.
  return readFileSync(join(DRAFTS, `${name}.api.md`), "utf8").replace(/^ *\/\/ .*\n/gm, "");
}

function commandReport() {
  const main = join(ROOT, manifest.bin[manifest.name]);
  const help = (...words) => execFileSync(process.execPath, [main, ...words, "--help"], { encoding: "utf8" });
  const overview = help();
  const commands = [...overview.matchAll(/^ {2}sgen-gc (\w+)/gm)].map((match) => help(match[1]));
  return `## The sgen-gc command\n\n\`\`\`text\n${[overview, ...commands].join("\n")}\`\`\`\n`;
}

mkdirSync(DRAFTS, { recursive: true });
const reports = new Map([["command", commandReport()]]);
for (const [path, { types }] of Object.entries(manifest.exports)) {
  const name = path.slice("./".length) || manifest.name;
  if (types) reports.set(name, entryReport(name, types));
}
for (const [name, text] of reports) {
  const file = join(ROOT, "api", `${name}.md`);
  if (!process.argv.includes("--check")) writeFileSync(file, text);
  else if (!existsSync(file) || readFileSync(file, "utf8") !== text) {
    console.error(`api/${name}.md differs from the build. Run \`npm run api\`, and review the change.`);
    process.exitCode = 1;
  }
}
