import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build, preview } from "vite";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { describeInChromium, launchChromium } from "../support/chromium.js";

const NO_EVAL = { "Content-Security-Policy": "script-src 'self' 'wasm-unsafe-eval'" };
const ISOLATED = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

describeInChromium("shared objects in Chromium, bundled by Vite", () => {
  let browser;
  let config;

  beforeAll(async () => {
    const root = fileURLToPath(new URL("page", import.meta.url));
    const outDir = mkdtempSync(join(tmpdir(), "sgen-page-"));
    config = { root, configFile: false, logLevel: "error", build: { outDir, emptyOutDir: true } };
    await build(config);
    browser = await launchChromium();
  });

  afterAll(async () => {
    await browser?.close();
    rmSync(config.build.outDir, { recursive: true });
  });

  test.each([
    ["with Web Workers on an isolated page", ISOLATED, 3],
    ["on one thread on any other page", {}, 1],
  ])("%s", async (_, isolation, threads) => {
    const headers = { ...NO_EVAL, ...isolation };
    const server = await preview({ ...config, preview: { host: "127.0.0.1", port: 0, headers } });
    onTestFinished(() => server.close());
    const page = await browser.newPage();
    const failure = new Promise((resolve) => page.on("pageerror", resolve));
    await page.goto(server.resolvedUrls.local[0]);
    expect(await Promise.race([failure, page.evaluate(() => globalThis.outcome)])).toEqual({
      threads: [threads, threads],
      queue: [undefined, "own"],
      frozen: ['"a lone \\ud800 and a long run of Latin-1: é"', true],
      copied: { id: 999 },
      collected: true,
    });
  });
});
