// What the asc transform records about a module.

import type { ManifestFormat } from "../compiled/module.js";

export const MANIFEST_FORMAT: ManifestFormat = {
  section: "sgen-gc",
  version: 2,
  command: "asc app.ts --config node_modules/sgen-gc/assemblyscript/asconfig.json -o app.wasm",
};

export interface ClassInfo {
  /** Unique in the module. */
  readonly name: string;
  /** True of strings, buffers and static arrays. */
  readonly variesInSize: boolean;
  /** The offsets of its reference fields. Absent if it keeps references that only its `__visit` method can find. */
  readonly refs?: readonly number[];
}

export interface Manifest {
  /** Where static data ends and the shadow stack begins. */
  readonly dataEnd: number;
  /** Addresses below this are the module's. */
  readonly reserve: number;
  readonly shared: boolean;
  /** Whether the program defines `__finalize`. */
  readonly finalizes: boolean;
  /** By class id. */
  readonly classes: readonly ClassInfo[];
  /** The objects in static data that can be given references. */
  readonly statics: readonly number[];
}
