// Follows a path through the heap without making views.

import { NOT_STORED } from "./cell.js";
import type { Scalar } from "./heap/numeric.js";
import { numericOf } from "./heap/typed-arrays.js";
import { ABSENT, isReference } from "./heap/words.js";
import type { Located, Word } from "./heap/words.js";
import type { Host } from "./host.js";
import { toIndex } from "./views/proxies.js";

/** A step leads to a word, or to a number that is not stored as one. */
type Found = Word | { readonly scalar: Scalar };

/** Returns a copy of the value at the end of `path`, or undefined. Call it inside `run`. */
export function readPath(host: Host, start: Word, path: readonly unknown[]): unknown {
  const current = host.model.root(start);
  for (let i = 0; i < path.length; i++) {
    if (!isReference(current.ref)) return undefined;
    host.links?.linkAt(current.ref)?.publishKey(path[i]);
    const found = step(host, current, path[i]);
    if (typeof found === "object") return i === path.length - 1 ? found.scalar : undefined;
    current.ref = found;
  }
  return host.copyOut(current.ref);
}

function step(host: Host, parent: Located, key: unknown): Found {
  const { model, m } = host;
  const { ref } = parent;
  const kind = model.kindOf(ref);
  if (kind === "map" || kind === "concurrentMap" || kind === "cache") {
    const comparable = host.comparable(key);
    if (comparable === NOT_STORED) return ABSENT;
    return kind === "cache" ? model.caches.get(ref, comparable) : model.maps.get(ref, comparable);
  }
  if (typeof key !== "string" && typeof key !== "number") return ABSENT;
  const name = String(key);
  const index = toIndex(name);
  switch (kind) {
    case "object":
      return model.records.get(ref, name);
    case "array":
      if (name === "length") return { scalar: model.lists.readLength(parent) };
      return index < 0 ? ABSENT : model.lists.read(parent, index);
    case "typedArray": {
      if (name === "length") return { scalar: m.length(ref) };
      const numeric = numericOf(m, ref);
      return index < 0 || index >= m.length(ref)
        ? ABSENT
        : { scalar: numeric.reader(m)(ref, index * numeric.size) };
    }
    case "struct": {
      const field = model.schemas.schemaOf(m.typeOf(ref)).find(name);
      if (!field) return ABSENT;
      return field.numeric
        ? { scalar: field.numeric.reader(m)(ref, field.offset) }
        : m.getRef(ref, field.offset);
    }
    default:
      return ABSENT;
  }
}
