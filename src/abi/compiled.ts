// What a compiled program shares with its host.
//
// AssemblyScript and gc.h lay an object out alike. Both need 16-aligned memory, and a Ref is 8 past that:
//
//   | the collector's header: 8 | the language's prefix: 8 | what the program sees, in granules of 16 |
//                               ^ the Ref                  ^ the program's pointer

import { record, u32 } from "./record.js";

export const PREFIX_SIZE = 8;

/** sgen.h's `sgen_type`. Each list of slots is a count and an address. */
export const CType = record({
  name: u32("constant"),
  size: u32("constant"),
  refs: u32("constant", 2),
  elementSize: u32("constant"),
  elementRefs: u32("constant", 2),
  vtable: u32("owner"),
  inlineSize: u32("owner"),
});
