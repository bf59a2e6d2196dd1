// Finds the machine's Chromium and starts it with nothing reaching for the network.

import { accessSync, constants, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe } from "vitest";
import { FLAGS } from "./chromium-flags.js";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
const executablePath =
  process.env.CHROMIUM ||
  NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(isProgram);

/** `describe`, for tests that need Chromium. Without it, they say that they were left out. */
export function describeInChromium(title, body) {
  if (!executablePath) {
    process.stderr.write(`Left out: ${title}. Put chromium on PATH, or its path in CHROMIUM.\n`);
  }
  describe.runIf(executablePath)(title, body);
}

/** Resolves to a Playwright browser, which the caller closes. */
export async function launchChromium() {
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath, args: FLAGS });
}
