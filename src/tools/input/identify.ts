// Finds out what each file is from its first bytes, and puts rotated files in order.

import { SgenError } from "../../platform/errors.js";
import { badLog } from "../../protocol/errors.js";
import { guessMonoFormat, MONO_SAMPLE_SIZE, readMonoHeader } from "../../protocol/mono/detect.js";
import { HEADER_SIZE, type MonoFormat } from "../../protocol/mono/entries.js";
import { parseHeader, startsLikeLog } from "../../protocol/read/header.js";
import { rotationOf, Source } from "./sources.js";

export interface Part {
  readonly source: Source;
  /** The kind of header that it starts with. A `"cut"` one is ours, and the file ends inside it. */
  readonly kind: "sgen-gc" | "cut" | "mono" | "none";
  /** Its place among the rotated files, if that is known. */
  readonly rotation: number | undefined;
  readonly monoFormat?: MonoFormat;
}

interface Plan {
  readonly parts: readonly Part[];
  /** This is undefined unless Mono wrote the log. */
  readonly monoFormat: MonoFormat | undefined;
  /** Whether one of the files ends inside its header. */
  readonly truncated: boolean;
  readonly warnings: string[];
}

/** Runs `task`, and prefixes the file's name to any `BAD_LOG` error that it throws. */
export async function naming<T>(source: Source, task: () => T | Promise<T>): Promise<T> {
  try {
    return await task();
  } catch (error) {
    if (!(error instanceof SgenError) || error.code !== "BAD_LOG") throw error;
    throw new SgenError("BAD_LOG", `${source.name}: ${error.message}`, { cause: error.cause });
  }
}

export async function planReading(sources: readonly Source[]): Promise<Plan> {
  const found: Part[] = [];
  for (const source of sources) found.push(await naming(source, () => identify(source)));

  // A full disk can cut a rotated file inside its header, and the file before it is still good.
  const cut = found.filter(({ kind }) => kind === "cut");
  const all = found.filter((part) => !cut.includes(part));
  if (cut.length > 0 && !all.some(({ kind }) => kind === "sgen-gc")) {
    throw badLog(`${cut[0].source.name}: The log ends inside its header, or that is damaged`);
  }

  // A process that is killed as it rotates leaves an empty file beside a good one.
  const parts = all.filter(({ source }) => source.head.length > 0);
  const empty = all.filter((part) => !parts.includes(part));
  const stray = parts.length === 0 ? empty[0] : empty.find((part) => part.rotation === undefined);
  if (stray) throw badLog(`${stray.source.name}: The file is empty`);
  const warnings = [
    ...empty.map(({ source }) => `${source.name} is empty`),
    ...cut.map(({ source }) => `The log is truncated: ${source.name} ends inside its header`),
  ];

  parts.sort((a, b) => (a.rotation ?? Number.MAX_VALUE) - (b.rotation ?? Number.MAX_VALUE));
  const isOurs = parts.some((part) => part.kind === "sgen-gc");
  const stranger = parts.find((part) => isOurs && part.kind !== "sgen-gc");
  if (stranger) throw badLog(`${stranger.source.name}: This is not an sgen-gc log, as the other files are`);
  const monoFormat = isOurs ? undefined : monoFormatOf(parts, warnings);
  return { parts, monoFormat, truncated: cut.length > 0, warnings };
}

/** Whether the file begins as a log does, ours or Mono's, gzipped or not. */
export async function isLogFile(path: string): Promise<boolean> {
  const source = new Source(path);
  try {
    const { kind, monoFormat } = await identify(source);
    return kind !== "none" || monoFormat !== undefined;
  } catch {
    return startsLikeLog(source.head);
  } finally {
    await source.close();
  }
}

async function identify(source: Source): Promise<Part> {
  await readHead(source, HEADER_SIZE);
  if (startsLikeLog(source.head)) {
    for (;;) {
      const header = parseHeader(source.head);
      if (header) return { source, kind: "sgen-gc", rotation: header.file };
      if (!(await source.extendHead())) return { source, kind: "cut", rotation: undefined };
    }
  }
  const monoFormat = readMonoHeader(source.head);
  if (monoFormat) return { source, kind: "mono", rotation: 0, monoFormat };
  await readHead(source, MONO_SAMPLE_SIZE);
  if (source.head.length === 0 && source.gzipFailure !== undefined) {
    throw badLog(`Cannot be inflated: ${source.gzipFailure}`);
  }
  return {
    source,
    kind: "none",
    rotation: rotationOf(source.name),
    monoFormat: guessMonoFormat(source.head),
  };
}

async function readHead(source: Source, length: number): Promise<void> {
  while (source.head.length < length && (await source.extendHead()));
}

function monoFormatOf(parts: readonly Part[], warnings: string[]): MonoFormat {
  const { monoFormat, kind } = parts.find((part) => part.monoFormat) ?? parts[0];
  // A later rotated file may be too short to recognise, so it is accepted by its numbered name.
  const foreign = monoFormat ? parts.find((part) => !part.monoFormat && !part.rotation) : parts[0];
  if (foreign || !monoFormat) {
    throw badLog(`${(foreign ?? parts[0]).source.name}: This is neither an sgen-gc log nor a Mono log`);
  }
  const twin = parts.findIndex(
    (part, i) => part.rotation !== undefined && part.rotation === parts[i + 1]?.rotation,
  );
  if (twin >= 0) {
    const names = `${parts[twin].source.name} and ${parts[twin + 1].source.name}`;
    throw badLog(`${names} are not rotated files of one log: read each alone`);
  }
  if (kind === "none") {
    const guess = `version ${monoFormat.version} with ${monoFormat.pointerSize * 8}-bit pointers`;
    warnings.push(`There is no header, as in Mono's later rotated files: reading it as ${guess}`);
  }
  return monoFormat;
}
