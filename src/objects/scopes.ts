// Scopes, and the translation between the values that the user's code sees in them and words in the heap.

import type { Mutator, Ref, RootSlot } from "../index.js";
import { cellOf, NOT_STORED } from "./cell.js";
import type { Cell } from "./cell.js";
import { copyIn } from "./copy/copy-in.js";
import type { CopyInOptions } from "./copy/copy-in.js";
import { copyOut } from "./copy/copy-out.js";
import { detachViews, explainOutOfMemory } from "./failures.js";
import type { Model } from "./heap/model.js";
import { isPrimitiveKind } from "./heap/primitives.js";
import type { Rooted } from "./heap/space.js";
import { immediateValue, isPrimitive, isReference, NO_WORDS, oneWord } from "./heap/words.js";
import type { Comparable, Word, Words } from "./heap/words.js";
import type { Host } from "./host.js";
import { Links } from "./links/links.js";
import { NO_ENTRIES, ViewTable } from "./views/view-table.js";

const LONG = 1000;

export class Scopes implements Host {
  readonly m: Mutator;
  readonly views: ViewTable;
  links: Links | undefined = undefined;
  /** The outermost scope keeps this slot of the root stack for its links. */
  private linksRoot = 0 as RootSlot;

  constructor(readonly model: Model) {
    this.m = model.m;
    this.views = new ViewTable(this);
  }

  scope<V, R>(open: () => V, fn: (opened: V) => R): R {
    const { m, views } = this;
    return m.run(() => {
      views.prepare();
      if (views.depth < 0) this.linksRoot = m.push(0);
      const depth = ++views.depth;
      try {
        const opened = open();
        const result = m.blocking(() => fn(opened));
        this.links?.end(depth);
        return result;
      } catch (error) {
        throw this.fail(error, depth);
      } finally {
        views.depth = depth - 1;
        if (depth > 0) this.endInnerScope(depth);
        else {
          // No call comes before the views have ended, so that not even a stack overflow leaves one alive.
          const { entries } = views;
          views.entries = NO_ENTRIES;
          const { links } = this;
          this.links = undefined;
          links?.close();
          views.dates.forgetExpired(entries);
          // A long array is in the engine's old generation, where it would keep the views alive even as garbage.
          if (entries.length > LONG) entries.length = 0;
        }
      }
    });
  }

  /** Writes made before an exception stay, as they do on plain data. Returns what to throw. */
  private fail(error: unknown, depth: number): unknown {
    try {
      this.links?.end(depth);
    } catch {
      // The first error is the one to report.
    }
    return detachViews(explainOutOfMemory(error, this.views.objects.length), (value) => this.copy(value));
  }

  /** A view that was put in a linked object of an outer scope must last as long as that. Publishing finds those. */
  private endInnerScope(depth: number): void {
    const { views, links } = this;
    if (links === undefined || links.publishIfDue(views.countOf(depth))) views.release(depth);
    else views.postpone(depth);
  }

  decode(word: Word): unknown {
    if (!isReference(word)) return immediateValue(word);
    const kind = this.model.kindOf(word);
    if (isPrimitiveKind(kind)) return this.model.primitives.decode(word, kind);
    return this.links?.linkAt(word)?.read() ?? this.views.viewFor(word, kind);
  }

  decodeAsIs(word: Word): unknown {
    return this.links?.linkAt(word)?.plain ?? this.decode(word);
  }

  comparable(value: unknown): Comparable | typeof NOT_STORED {
    if (isPrimitive(value)) return value;
    const cell = cellOf(value);
    const stored = cell?.host === this ? cell : this.links?.linkOf(value);
    return stored === undefined || stored.ref === 0 ? NOT_STORED : stored;
  }

  encode(value: unknown, key?: unknown): Rooted {
    if (isPrimitive(value)) return this.model.root(this.model.primitives.encode(value));
    return this.store(value, { key, onCopied: (copies) => this.ownLinks().addAll(copies) });
  }

  encodeAll(values: readonly unknown[]): Words {
    if (values.length === 0) return NO_WORDS;
    if (values.length === 1 && 0 in values) return oneWord(this.encode(values[0]));
    const list = this.store(values, { onCopied: (copies) => this.ownLinks().addAll(copies, 1) });
    return { length: values.length, at: (index) => this.model.lists.get(list.ref, index) };
  }

  /** Stores a value for another thread to find, and links nothing. Its linked objects are published first. */
  encodeCopy(value: unknown, options: CopyInOptions = {}): Rooted {
    return this.store(value, options, (linked) => this.links?.publishFrom(linked));
  }

  /** This is `encodeCopy`, but it copies all that is not frozen, so that no other thread can write to any of it. */
  encodeForFreezing(value: unknown, key: unknown): Rooted {
    const { model, m } = this;
    let isShared = false;
    const onStored = (ref: Ref): void => void (isShared ||= !m.isFrozen(ref));
    const graph = this.encodeCopy(value, { key, toFreeze: true, onStored });
    if (!isShared) return graph;
    const standIn = (ref: Ref): unknown => (m.isFrozen(ref) ? this.decode(ref) : undefined);
    const snapshot = copyOut(model, graph.ref, { standIn, before: this.links?.publishAt });
    return this.encodeCopy(snapshot, { key, toFreeze: true });
  }

  /** Returns an ordinary copy of a view, or of a value that holds views. Call it inside `run`. */
  copy(value: unknown): unknown {
    const cell = cellOf(value);
    return this.copyOut(cell?.host === this ? cell.ref : this.store(value, {}).ref);
  }

  copyOut(word: Word, depth?: number): unknown {
    return copyOut(this.model, word, { depth, before: this.links?.publishAt });
  }

  copyShallow(word: Word): object {
    return copyOut(this.model, word, { standIn: (ref) => this.decodeAsIs(ref) }) as object;
  }

  private store(value: unknown, options: CopyInOptions, withLinked?: (linked: object[]) => void): Rooted {
    const { links, model } = this;
    if (links === undefined) return model.root(copyIn(model, value, options));
    const linked: object[] = [];
    const find = (source: object): Ref => {
      const ref = links.linkOf(source)?.ref ?? 0;
      if (ref !== 0) linked.push(source);
      return ref;
    };
    const onView = (cell: Cell): void => cell.keep(links.depth);
    const stored = model.root(copyIn(model, value, { ...options, find, onView }));
    withLinked?.(linked);
    return stored;
  }

  private ownLinks(): Links {
    return (this.links ??= new Links(this, this.linksRoot));
  }
}
