// Installs the working tree in scratch projects, from `npm pack` and from a git URL, and uses it there.
// Name `pack` or `git` to check only that one.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const ROOT = join(import.meta.dirname, "..");
const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

const DIGITS = `export function digits(count: i32): i32 {
  let text = "";
  for (let i = 0; i < count; i++) text += i.toString();
  return text.length;
}`;

function run(cwd, command, ...args) {
  return execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
}

/** Each puts the package in `folder`, and returns what to give `npm install`. */
const SOURCES = {
  pack(folder) {
    run(ROOT, "npm", "pack", "--silent", "--pack-destination", folder);
    return join(folder, `${manifest.name}-${manifest.version}.tgz`);
  },
  git(folder) {
    const git = (...args) => run(folder, "git", "-c", "user.name=check", "-c", "user.email=", ...args);
    git("init", "--quiet");
    git("--work-tree", ROOT, "add", "--all");
    git("commit", "--quiet", "--no-gpg-sign", "--message", "The working tree");
    return `git+${pathToFileURL(folder)}`;
  },
};

function install(project, source) {
  cpSync(join(ROOT, "test/install"), project, { recursive: true });
  writeFileSync(join(project, "package.json"), '{ "type": "module", "private": true }');
  const compiler = `assemblyscript@${manifest.peerDependencies.assemblyscript}`;
  run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", source, compiler);
  const shipped = readdirSync(join(project, "node_modules/sgen-gc")).filter(
    (name) => name !== "node_modules",
  );
  const folders = manifest.files.filter((name) => !name.startsWith("!"));
  assert.deepEqual(shipped.sort(), [...folders, "LICENSE", "README.md", "package.json"].sort());
}

function useLibrary(project) {
  writeFileSync(join(project, "digits.ts"), DIGITS);
  const config = "node_modules/sgen-gc/assemblyscript/asconfig.json";
  run(project, "node_modules/.bin/asc", "digits.ts", "--config", config, "-o", "digits.wasm");
  run(project, process.execPath, "app.js");
}

function useCommand(project) {
  const sgen = (...args) => run(project, "node_modules/.bin/sgen-gc", ...args);
  assert.deepEqual(JSON.parse(sgen("stats", "app.sgenlog", "--json")).collections, { minor: 1, major: 0 });
  assert.deepEqual(JSON.parse(sgen("replay", "app.sgenlog", "--json")).violations, []);
  assert.match(sgen("trace", "-s", "pauses.d", "--log", "app.sgenlog"), /^minor +1 /m);
  sgen("report", "app.sgenlog", "-o", "report.html");
  assert.match(readFileSync(join(project, "report.html"), "utf8"), /^<!doctype html>.*<script/is);
}

/** With neither the "dom" lib nor Node's types, and then with both. */
function useDeclarations(project) {
  const strict = { strict: true, skipLibCheck: false, module: "nodenext", target: "es2022" };
  const output = { declaration: true, emitDeclarationOnly: true, outDir: "types" };
  const platforms = [
    { lib: ["es2022"], types: [] },
    { lib: ["es2022", "dom"], types: ["node"], typeRoots: [join(ROOT, "node_modules/@types")] },
  ];
  for (const platform of platforms) {
    const config = { compilerOptions: { ...strict, ...output, ...platform }, files: ["consumer.ts"] };
    writeFileSync(join(project, "tsconfig.json"), JSON.stringify(config));
    execFileSync(join(ROOT, "node_modules/.bin/tsc"), { cwd: project, stdio: "inherit" });
  }
}

const lockfile = readFileSync(join(ROOT, "package-lock.json"), "utf8");
assert.ok(!lockfile.includes('"resolved":'), "package-lock.json must not tie a package to a registry");

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SOURCES);
for (const name of names) {
  assert.ok(Object.hasOwn(SOURCES, name), `${name} is neither pack nor git`);
  const scratch = mkdtempSync(join(tmpdir(), "sgen-install-"));
  try {
    const [source, project] = [join(scratch, "source"), join(scratch, "project")];
    mkdirSync(source);
    install(project, SOURCES[name](source));
    useLibrary(project);
    useCommand(project);
    useDeclarations(project);
    console.log(`Installed from ${name}: the library, the command and the declarations work`);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
