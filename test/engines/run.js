// Runs the checks in another engine, or Node on a bundle: `node test/engines/run.js chromium|firefox|bun|esbuild [PROGRAM]`.

import { execFileSync, spawn } from "node:child_process";
import { on, once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { FLAGS } from "../support/chromium-flags.js";

const TIMEOUT_MS = 180_000;
const ROOT = new URL("../../", import.meta.url);
const PAGE = '<!doctype html><script type="module" src="/test/engines/page.js"></script>';

/** With these, Firefox reaches for no other host. */
const FIREFOX_PREFERENCES = {
  "network.dns.disabled": true,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "dom.max_script_run_time": 0,
};

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const outputOf = (program, args, input) =>
  execFileSync(program, args, {
    input,
    cwd: tmpdir(),
    encoding: "utf8",
    maxBuffer: Infinity,
    timeout: TIMEOUT_MS,
  });

const ENGINES = {
  bun: (program = "bun") => JSON.parse(outputOf(program, [beside("bun.js")])),
  esbuild: (program = "esbuild") => ({
    "a module keeps its collector worker": runBundle(program, "module", "--format=esm"),
    "so does a minified script": runBundle(program, "commonjs", "--format=cjs", "--minify"),
  }),
  chromium: (program = "chromium") =>
    inBrowser(program, (profile) => [
      ...FLAGS,
      `--user-data-dir=${profile}`,
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ]),
  firefox: (program = "firefox-esr") =>
    inBrowser(program, (profile) => {
      const lines = Object.entries(FIREFOX_PREFERENCES).map(
        ([name, value]) => `user_pref("${name}", ${value});\n`,
      );
      writeFileSync(join(profile, "user.js"), lines.join(""));
      return ["--no-remote", "--profile", profile];
    }),
};

function runBundle(esbuild, type, ...flags) {
  const bundle = outputOf(esbuild, [beside("bundled.js"), "--bundle", "--platform=node", ...flags]);
  return outputOf(process.execPath, [`--input-type=${type}`], bundle).trim();
}

async function inBrowser(program, flagsFor) {
  const server = createServer(async (request, response) => {
    const { pathname, search } = new URL(request.url, "http://localhost");
    if (pathname === "/results") server.emit("results", await json(request));
    response.setHeader("Cross-Origin-Opener-Policy", "same-origin");
    response.setHeader("Cross-Origin-Embedder-Policy", "require-corp");
    response.setHeader("Content-Security-Policy", `script-src 'self' ${search ? "" : "'wasm-unsafe-eval'"}`);
    response.setHeader("Content-Type", pathname === "/" ? "text/html" : "text/javascript");
    response.end(pathname === "/" ? PAGE : await readFile(new URL(`.${pathname}`, ROOT)).catch(() => ""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const profile = mkdtempSync(join(tmpdir(), "sgen-browser-"));
  const url = `http://127.0.0.1:${server.address().port}/?strict`;
  const browser = spawn(program, ["--headless", ...flagsFor(profile), url], { stdio: "ignore" });
  const exited = once(browser, "exit");
  try {
    const posts = on(server, "results", { signal: AbortSignal.timeout(TIMEOUT_MS) });
    return { ...(await posts.next()).value[0], ...(await posts.next()).value[0] };
  } finally {
    browser.kill();
    await exited;
    server.close().closeAllConnections();
    // The browser's other processes may still be writing there.
    await rm(profile, { recursive: true, force: true, maxRetries: 10 });
  }
}

const [engine, program] = process.argv.slice(2);
for (const [name, result] of Object.entries(await ENGINES[engine](program))) {
  console.log(`${engine}: ${name}: ${result}`);
  if (result !== "ok") process.exitCode = 1;
}
