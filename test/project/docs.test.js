import { execFile } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  readdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";

const root = fileURLToPath(new URL("../..", import.meta.url));
const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(join(root, page), "utf8");
const blocksOf = (page) => [...read(page).matchAll(/^```js\n(.*?)^```$/gms)].map(([, code]) => code);

/** A user's project, with this package and its dependencies installed. */
function scratchProject() {
  const folder = mkdtempSync(join(tmpdir(), "sgen-docs-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(root, join(folder, "node_modules/sgen-gc"));
  for (const name of ["pino", "piscina", "assemblyscript", ".bin"])
    symlinkSync(join(root, "node_modules", name), join(folder, "node_modules", name));
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  return folder;
}

// A block that starts with a file name is saved for the page's later blocks. Every other one is a program.
test.each(pages.filter((page) => blocksOf(page).length > 0))("the examples in %s run", async (page) => {
  const cwd = scratchProject();
  for (const [index, code] of blocksOf(page).entries()) {
    const name = /^\/\/ ([\w-]+\.js)\n/.exec(code)?.[1];
    writeFileSync(join(cwd, name ?? `example-${index}.js`), code);
    if (name) continue;
    const { stderr } = await promisify(execFile)(process.execPath, [`example-${index}.js`], {
      cwd,
      timeout: 60_000,
    });
    expect(stderr).toBe("");
  }
});

test.each(pages)("the links in %s lead somewhere", (page) => {
  const slug = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const prose = read(page)
    .replace(/^```.*?^```$/gms, "")
    .replace(/`[^`\n]*`/g, "code");
  const broken = [...prose.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    if (!existsSync(join(root, target))) return true;
    return (
      anchor && ![...read(target).matchAll(/^#+ (.*)$/gm)].some(([, heading]) => slug(heading) === anchor)
    );
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("the README lists every page", () => {
  expect(pages.slice(1).filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});

test("the page on limits lists every error code", () => {
  const codes = [...read("src/platform/errors.ts").matchAll(/\| "([A-Z_]+)"/g)].map(([, code]) => code);
  expect(codes).toContain("HEAP_BROKEN");
  expect(codes.filter((code) => !read("docs/limits.md").includes(`\`${code}\``))).toEqual([]);
});
