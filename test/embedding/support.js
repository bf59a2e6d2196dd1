import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

export const NAN_BOX = { kind: "nan-box", mask: 0xfffe0000, tag: 0xfffc0000 };

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "sgen-embedding-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}
