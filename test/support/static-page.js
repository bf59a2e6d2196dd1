import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { onTestFinished } from "vitest";
import { launchChromium } from "./chromium.js";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

/** Serves a folder with no special headers, opens its index.html, and waits until that shows some text. */
export async function openPage(folder) {
  const server = createServer(async ({ url }, response) => {
    const path = new URL(url, "http://localhost").pathname;
    const body = await readFile(join(folder, path)).catch(() => undefined);
    response.writeHead(body ? 200 : 404, { "Content-Type": TYPES[extname(path)] ?? "text/plain" }).end(body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const browser = await launchChromium();
  onTestFinished(async () => {
    await browser.close();
    server.close();
  });
  const page = await browser.newPage();
  const failure = new Promise((_, reject) => page.on("pageerror", reject));
  const text = page
    .goto(`http://127.0.0.1:${server.address().port}/index.html`)
    .then(() => page.waitForFunction("document.body.innerText"))
    .then((handle) => handle.jsonValue());
  return { text: await Promise.race([failure, text]), isolated: await page.evaluate("crossOriginIsolated") };
}
