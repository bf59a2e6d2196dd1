import type { Ref } from "../../index.js";
import { IdentityList } from "./root-list.js";
import type { Space } from "./space.js";
import { isReference } from "./words.js";
import type { Located } from "./words.js";

/** About what the collector adds to an object: its header, and on average its hash and padding. */
const OVERHEAD = 12;

/** The bytes of all that `roots` reach, but for what many values share anyway: shapes and frozen data. May allocate. */
export function sizeOfGraph(space: Space, roots: readonly Located[]): number {
  const { m } = space;
  return m.run(() => {
    const objects = new IdentityList(space);
    const visit = (word: Ref): void => {
      if (isReference(word) && space.kindOf(word) !== "shape" && !m.isFrozen(word)) objects.intern(word);
    };
    for (const root of roots) visit(root.ref);
    let bytes = 0;
    for (let index = 0; index < objects.length; index++) {
      m.safepoint();
      const { size, refs, elementSize, elementRefs } = m.typeOf(objects.at(index));
      const end = elementSize === 0 ? size : size + m.length(objects.at(index)) * elementSize;
      bytes += OVERHEAD + end;
      for (const offset of refs) visit(m.getRef(objects.at(index), offset));
      for (const first of elementRefs) {
        for (let offset = size + first; offset < end; offset += elementSize) {
          visit(m.getRef(objects.at(index), offset));
        }
      }
    }
    return bytes;
  });
}
