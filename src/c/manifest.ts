// What sgen-cc records about a module. Only sgen-cc writes this, so a module that has it has had its pointers spilled.

import type { ManifestFormat } from "../compiled/module.js";

export const MANIFEST_FORMAT: ManifestFormat = {
  section: "sgen-gc.c",
  version: 1,
  command: "sgen-cc -O2 app.c -o app.wasm",
};

export interface Manifest {
  /** Where static data ends. The stack lies below the data. */
  readonly dataEnd: number;
  /** Addresses below this are the module's. */
  readonly reserve: number;
  readonly shared: boolean;
  /** Its stack and static data are scanned conservatively, as gc.h needs. */
  readonly conservative: boolean;
  /** It uses sgen.h. */
  readonly precise: boolean;
}
