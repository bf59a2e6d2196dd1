import { SLOT } from "../heap/layout.js";
import type { Model } from "../heap/model.js";
import type { Rooted } from "../heap/space.js";
import type { Word } from "../heap/words.js";

const PLACES = 256;
/** A copy with fewer strings than this does not pay for the cache. */
const WORTHWHILE = 32;

/** Lets the strings that a document repeats, such as tags and states, share one copy. Forgetting one is harmless. */
export class RecentStrings {
  private texts: (string | undefined)[] | undefined = undefined;
  private readonly copies: Rooted;
  private count = 0;

  constructor(private readonly model: Model) {
    this.copies = model.root(0);
  }

  encode(text: string): Word {
    const { m, primitives, types } = this.model;
    if (!this.texts) {
      if (++this.count < WORTHWHILE) return primitives.encodeText(text);
      this.copies.ref = m.allocArray(types.slots, PLACES);
      this.texts = new Array(PLACES).fill(undefined);
    }
    const { length } = text;
    const place = length && (text.charCodeAt(0) * 31 + text.charCodeAt(length - 1) * 7 + length) % PLACES;
    if (this.texts[place] === text) return m.getRef(this.copies.ref, place * SLOT);
    const word = primitives.encodeText(text);
    m.setRef(this.copies.ref, place * SLOT, word);
    this.texts[place] = text;
    return word;
  }
}
