// The one table of collector options. A key is the typed name; its kebab-case form is the name in `params`.

import { GIB, MIB } from "../../abi/geometry.js";
import { mode } from "./mode.js";
import { choice, decimal, flag, integer, type Kind, size } from "./values.js";

export const DEFAULT_MAX_HEAP_SIZE = GIB;
export const MAX_INT = 2 ** 31 - 1;

const perThreadBuffer = size(256, 16 * MIB, { unit: 256 });

// An option without a `fallback` has a default that depends on the others: see defaults.ts.
const TABLE = {
  mode: { kind: mode },
  major: { kind: choice("marksweep", "marksweep-conc", "marksweep-conc-par") },
  minor: { kind: choice("simple", "simple-par", "split", "sticky", "none") },
  maxHeapSize: { kind: size(MIB, 4 * GIB), fallback: DEFAULT_MAX_HEAP_SIZE },
  softHeapLimit: { kind: size(0, 4 * GIB), fallback: 0 },
  nurserySize: { kind: size(512, GIB, { powerOfTwo: true }) },
  dynamicNursery: { kind: flag },
  allocRatio: { kind: integer(1, 100), fallback: 60 },
  promotionAge: { kind: integer(1, 14), fallback: 2 },
  defaultAllowanceRatio: { kind: decimal(1, 10), fallback: 4 },
  cementing: { kind: flag, fallback: true },
  lazySweep: { kind: flag, fallback: true },
  concurrentSweep: { kind: flag, fallback: true },
  precleaning: { kind: flag, fallback: true },
  compaction: { kind: choice("stop-the-world", "concurrent"), fallback: "stop-the-world" },
  evacuationThreshold: { kind: integer(0, 100) },
  evacuationMaxFraction: { kind: integer(0, 100), fallback: 100 },
  evacuationMaxBytes: { kind: size(0, 4 * GIB) },
  evacuationPinPenalty: { kind: integer(0, 255), fallback: 10 },
  evacuationDelay: { kind: integer(0, 255), fallback: 0 },
  workers: { kind: integer(0, 8) },
  concurrentThreshold: { kind: size(0, 4 * GIB) },
  stopTimeout: { kind: integer(1, MAX_INT), fallback: 10_000 },
  rootStackSize: { kind: perThreadBuffer },
  grayQueueSize: { kind: perThreadBuffer },
  reserve: { kind: size(0, 3 * GIB), fallback: 0 },
  checked: { kind: flag, fallback: false },
  sharedMemory: { kind: flag, fallback: true },
  attachable: { kind: flag, fallback: true },
} as const;

export type OptionName = keyof typeof TABLE;
export type OptionValues = { [Name in OptionName]: ReturnType<(typeof TABLE)[Name]["kind"]["check"]> };

/** The options that were given. */
export type Given = Partial<OptionValues>;

type PlainName = { [Name in OptionName]: (typeof TABLE)[Name] extends { fallback: unknown } ? Name : never };

export interface Option {
  readonly name: OptionName;
  readonly param: string;
  readonly kind: Kind<unknown>;
  readonly fallback?: unknown;
}

export const OPTIONS: readonly Option[] = Object.entries(TABLE).map(([name, entry]) => ({
  name: name as OptionName,
  param: name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`),
  ...entry,
}));

export const FALLBACKS = Object.fromEntries(
  OPTIONS.filter((option) => "fallback" in option).map((option) => [option.name, option.fallback]),
) as Pick<OptionValues, PlainName[OptionName]>;
