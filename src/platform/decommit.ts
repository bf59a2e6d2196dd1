// Gives pages of a Wasm memory back to the system. JS has no call for that, so it goes through koffi, which is optional.

import { builtin, nodeProcess } from "./node.js";

type Discard = (pages: Uint8Array, size: number) => number;

interface Koffi {
  load(library: string | null): { func(declaration: string): (...args: unknown[]) => number };
}

const MADV_DONTNEED = 4;
const MADV_FREE_REUSABLE = 7;

/** Each returns 0 on success. Those for macOS and Windows follow their manuals, and have not been tried. */
const SYSTEMS: Partial<Record<NodeJS.Platform, (koffi: Koffi) => Discard>> = {
  linux: (koffi) => advise(koffi, MADV_DONTNEED),
  darwin: (koffi) => advise(koffi, MADV_FREE_REUSABLE),
  win32: (koffi) =>
    koffi.load("kernel32.dll").func("uint32_t __stdcall DiscardVirtualMemory(void *, size_t)"),
};

/** Whether pages read as zero afterwards. Otherwise they hold anything. */
export const DECOMMIT_ZEROES: boolean = nodeProcess?.platform === "linux";

/** Null once loading has failed. */
let discard: Discard | null | undefined;

function advise(koffi: Koffi, advice: number): Discard {
  const madvise = koffi.load(null).func("int madvise(void *, size_t, int)");
  return (pages, size) => madvise(pages, size, advice);
}

/** Loads koffi the first time, which takes some milliseconds. */
export function canDecommit(): boolean {
  if (discard !== undefined) return discard !== null;
  try {
    const koffi = builtin("node:module")?.createRequire(import.meta.url)("koffi") as Koffi | undefined;
    discard = (koffi && SYSTEMS[process.platform]?.(koffi)) ?? null;
  } catch {
    discard = null;
  }
  return discard !== null;
}

/** The range is of whole Wasm pages. Returns false if the system keeps them. */
export function decommit(buffer: ArrayBufferLike, start: number, size: number): boolean {
  return canDecommit() && discard?.(new Uint8Array(buffer, start, size), size) === 0;
}
