// Matches a log's event table with this release's, by name.

import { EVENTS, type EventSpec, type Field } from "../events.js";
import { encodingOf, ENCODINGS, type TableEntry } from "../format.js";
import { MAX_FIELDS } from "./header.js";

/** Where a field that this release does not know is decoded to. */
export const DISCARDED = MAX_FIELDS;

/** How to decode one opcode. */
export interface Decoding {
  readonly spec: EventSpec;
  readonly timed: boolean;
  /** For each field in the log: its index in `ENCODINGS`, and its index in `spec.fields`. */
  readonly encodings: Uint8Array;
  readonly places: Uint16Array;
  /** The indices in `spec.fields` of those that hold a type's id. */
  readonly typePlaces: readonly number[];
  /** The log lacks some of the spec's fields. */
  readonly partial: boolean;
}

const KNOWN = new Map(EVENTS.map((spec) => [spec.name, spec]));

export class SpecTable {
  private readonly decodings = new Map<string, Decoding>();
  /** An event that this release knows gets its own spec from `EVENTS`. Unknown events get the ids after those. */
  private nextId = EVENTS.length;

  /** Equal entries give the same spec, in whichever file they stand. */
  resolve(entry: TableEntry): Decoding {
    const key = JSON.stringify(entry);
    let decoding = this.decodings.get(key);
    if (!decoding)
      this.decodings.set(key, (decoding = match(entry, KNOWN.get(entry.name) ?? this.invent(entry))));
    return decoding;
  }

  private invent({ name, timed, level, fields }: TableEntry): EventSpec {
    return {
      id: this.nextId++,
      name,
      level: level === "light" ? "light" : "full",
      timed,
      probe: true,
      fields: fields.map(knownKind),
      summary: "",
    };
  }
}

/** A kind from a newer release is read as what its encoding holds. */
function knownKind([name, encoding, kind]: TableEntry["fields"][number]): Field {
  if (encoding === "address" || encoding === "string") return [name, encoding];
  const keeps = encoding === encodingOf(kind) && (typeof kind !== "string" || /^(flag|type)$/.test(kind));
  return [name, keeps ? kind : "uint"];
}

function match(entry: TableEntry, spec: EventSpec): Decoding {
  const places = Uint16Array.from(entry.fields, ([name, encoding], index) => {
    if (spec.id >= EVENTS.length) return index;
    const place = spec.fields.findIndex((field) => field[0] === name && encodingOf(field[1]) === encoding);
    return place < 0 ? DISCARDED : place;
  });
  return {
    spec,
    timed: entry.timed,
    encodings: Uint8Array.from(entry.fields, ([, encoding]) => ENCODINGS.indexOf(encoding)),
    places,
    typePlaces: spec.fields.flatMap(([, kind], place) => (kind === "type" ? place : [])),
    partial: spec.fields.some((_, place) => !places.includes(place)),
  };
}
