// For each kind of plain object: how to note what it holds, and how to repeat its changes on another object. Only
// the differences are written, so that the changes of other threads to other parts are kept.

import { cellOf } from "../cell.js";
import { typedArrayName } from "../copy/classify.js";
import { defineValue } from "../heap/builder.js";
import type { Instance } from "../heap/builder.js";
import type { Kind } from "../heap/layout.js";
import { TYPED_ARRAYS } from "../heap/numeric.js";
import type { Numeric, Scalars } from "../heap/numeric.js";
import { ArrayCell } from "../views/array.js";
import { MapCell } from "../views/collections.js";
import { ObjectCell } from "../views/object.js";
import { toIndex } from "../views/proxies.js";

/**
 * What an object held at one time. A list has values and no keys. It is a class because V8 allocates a literal in its
 * old generation once some have lived long, which made every later assignment a quarter slower.
 */
export class Contents {
  /** The position of each key. It is computed at the first lookup. */
  positions: Map<unknown, number> | undefined = undefined;

  constructor(
    readonly keys: unknown[],
    readonly values: { length: number; [index: number]: unknown },
  ) {}
}

export interface Mirror<T extends object = object> {
  /** Whether `patch` may have to add to the object or delete from it. */
  readonly needsExtensible: boolean;
  read(object: T): Contents;
  matches(object: T, contents: Contents): boolean;
  /** Changes `target`, which may be a view, in the way that leads from `before` to `after`. */
  patch(target: T, before: Contents, after: Contents): void;
  /**
   * Repeats the change of one key on a view and in `contents`, in a time that does not depend on the object's size.
   * Returns how many writes it made, or undefined if the change needs `patch`.
   */
  patchAt(view: T, object: T, contents: Contents, key: unknown): number | undefined;
  /** Gives a key this value in both the object and its contents. Returns whether it had another. */
  record(object: T, contents: Contents, key: unknown, value: unknown): boolean;
}

const NO_KEYS: unknown[] = [];

function positionsOf(contents: Contents): Map<unknown, number> {
  return (contents.positions ??= new Map(contents.keys.map((key, position) => [key, position])));
}

abstract class EntriesMirror<T extends object> implements Mirror<T> {
  readonly needsExtensible: boolean = false;

  abstract read(object: T): Contents;
  abstract matches(object: T, contents: Contents): boolean;
  protected abstract get(object: T, key: unknown): unknown;
  protected abstract set(object: T, key: unknown, value: unknown): void;
  protected abstract delete(object: T, key: unknown): void;

  /** Whether the key's place in the order depends on when it was added. */
  protected abstract isOrdered(key: unknown): boolean;
  protected abstract normalize(key: unknown): unknown;

  /** A key has moved if it comes after a new one, or after one that it used to precede. */
  patch(target: T, before: Contents, after: Contents): void {
    const [earlier, later] = [positionsOf(before), positionsOf(after)];
    for (const key of before.keys) if (!later.has(key)) this.delete(target, key);
    const tail: unknown[] = [];
    let last = -1;
    after.keys.forEach((key, i) => {
      const position = earlier.get(key);
      if (this.isOrdered(key)) {
        if (tail.length > 0 || position === undefined || position < last) tail.push(key);
        else last = position;
      }
      const value = after.values[i];
      if (position === undefined || !Object.is(before.values[position], value)) this.set(target, key, value);
    });
    if (tail.some((key) => earlier.has(key))) this.moveToEnd(target, tail);
  }

  private moveToEnd(target: T, keys: readonly unknown[]): void {
    const cell = cellOf(target);
    if (cell instanceof MapCell || cell instanceof ObjectCell) return cell.moveToEnd(keys);
    for (const key of keys) {
      const value = this.get(target, key);
      this.delete(target, key);
      this.set(target, key, value);
    }
  }

  /** A new key may get ahead of others that are not published yet. The next `patch` puts it in its place. */
  patchAt(view: T, object: T, contents: Contents, key: unknown): number | undefined {
    const position = positionsOf(contents).get(this.normalize(key));
    const value = this.get(object, key);
    if (Object.is(value, position === undefined ? undefined : contents.values[position])) return 0;
    if (value === undefined) return undefined;
    this.set(view, key, value);
    this.note(contents, key, value);
    return 1;
  }

  record(object: T, contents: Contents, key: unknown, value: unknown): boolean {
    if (Object.is(this.get(object, key), value)) return false;
    this.set(object, key, value);
    this.note(contents, key, this.get(object, key));
    return true;
  }

  private note(contents: Contents, key: unknown, value: unknown): void {
    const positions = positionsOf(contents);
    const name = this.normalize(key);
    if (!positions.has(name)) positions.set(name, contents.keys.push(name) - 1);
    contents.values[positions.get(name) as number] = value;
  }
}

class ObjectMirror extends EntriesMirror<Instance> {
  read(object: Instance): Contents {
    return new Contents(Object.keys(object), Object.values(object));
  }

  matches(object: Instance, { keys, values }: Contents): boolean {
    let count = 0;
    // This runs for every link at every release of a lock, and `for…in` allocates nothing.
    for (const key in object)
      if (key !== keys[count] || !Object.is(object[key], values[count++])) return false;
    return count === keys.length;
  }

  protected get(object: Instance, key: string): unknown {
    return Object.hasOwn(object, key) ? object[key] : undefined;
  }

  protected set(object: Instance, key: string, value: unknown): void {
    if (key === "__proto__") defineValue(object, key, value);
    else Reflect.set(object, key, value);
  }

  protected delete(object: Instance, key: string): void {
    Reflect.deleteProperty(object, key);
  }

  protected isOrdered(key: string): boolean {
    return toIndex(key) < 0;
  }

  protected normalize(key: unknown): string {
    return String(key);
  }
}

class MapMirror extends EntriesMirror<Map<unknown, unknown>> {
  read(map: Map<unknown, unknown>): Contents {
    return new Contents([...map.keys()], [...map.values()]);
  }

  matches(map: Map<unknown, unknown>, { keys, values }: Contents): boolean {
    let count = 0;
    for (const [key, value] of map.entries()) {
      if (!Object.is(key, keys[count]) || !Object.is(value, values[count++])) return false;
    }
    return count === keys.length;
  }

  protected get(map: Map<unknown, unknown>, key: unknown): unknown {
    return map.get(key);
  }

  protected set(map: Map<unknown, unknown>, key: unknown, value: unknown): void {
    map.set(key, value);
  }

  protected delete(map: Map<unknown, unknown>, key: unknown): void {
    map.delete(key);
  }

  protected isOrdered(): boolean {
    return true;
  }

  protected normalize(key: unknown): unknown {
    return key;
  }
}

/** A set reads as a map from each member to itself. */
class SetMirror extends MapMirror {
  protected override get(set: Map<unknown, unknown>, member: unknown): unknown {
    return set.has(member) ? member : undefined;
  }

  protected override set(set: object, member: unknown): void {
    (set as Set<unknown>).add(member);
  }
}

type List = Contents["values"];

function sameElement(a: List, i: number, b: List, j: number): boolean {
  return Object.is(a[i], b[j]) && (a[i] !== undefined || i in a === j in b);
}

/** How many elements at the start of two lists are the same. */
function commonPrefix(a: List, b: List): number {
  const length = Math.min(a.length, b.length);
  let count = 0;
  while (count < length && sameElement(a, count, b, count)) count++;
  return count;
}

abstract class ListMirror<T extends List> implements Mirror<T> {
  abstract readonly needsExtensible: boolean;
  abstract read(list: T): Contents;
  abstract patch(target: T, before: Contents, after: Contents): void;

  matches(list: T, { values }: Contents): boolean {
    return list.length === values.length && commonPrefix(list, values) === values.length;
  }

  patchAt(view: T, list: T, { values }: Contents, key: unknown): number | undefined {
    const index = toIndex(String(key));
    if (list.length !== values.length) return undefined;
    if (index < 0 || sameElement(list, index, values, index)) return 0;
    if (!(index in list)) return undefined;
    view[index] = list[index];
    values[index] = list[index];
    return 1;
  }

  record(list: T, { values }: Contents, index: number, value: unknown): boolean {
    return (
      !Object.is(list[index], value) && Reflect.set(list, index, value) && Reflect.set(values, index, value)
    );
  }
}

class ArrayMirror extends ListMirror<unknown[]> {
  readonly needsExtensible = true;

  /** Unlike `slice`, this calls no constructor of a subclass. It keeps holes. */
  read(array: unknown[]): Contents {
    return new Contents(NO_KEYS, NO_KEYS.concat(array));
  }

  /** An array that has grown, with its last known element still in place, is taken to have been pushed to. */
  override patchAt(view: unknown[], array: unknown[], contents: Contents, key: unknown): number | undefined {
    const { values } = contents;
    const known = values.length;
    if (array.length <= known || (known > 0 && !sameElement(array, known - 1, values, known - 1)))
      return super.patchAt(view, array, contents, key);
    const pushed = new Array<unknown>(array.length - known);
    for (let i = known; i < array.length; i++) if (i in array) pushed[i - known] = array[i];
    (cellOf(view) as ArrayCell).splice(Infinity, 0, pushed, false);
    pushed.forEach((value, i) => (values[known + i] = value));
    values.length = known + pushed.length;
    const writes = super.patchAt(view, array, contents, key);
    return writes === undefined ? undefined : writes + 1;
  }

  patch(target: unknown[], { values: before }: Contents, contents: Contents): void {
    const after = contents.values as unknown[];
    const start = commonPrefix(before, after);
    if (before.length === after.length) {
      for (let i = start; i < after.length; i++) {
        if (sameElement(before, i, after, i)) continue;
        if (i in after) target[i] = after[i];
        else Reflect.deleteProperty(target, i);
      }
      return;
    }
    let [oldEnd, newEnd] = [before.length, after.length];
    while (oldEnd > start && newEnd > start && sameElement(before, oldEnd - 1, after, newEnd - 1)) {
      oldEnd--;
      newEnd--;
    }
    const cell = cellOf(target);
    if (cell instanceof ArrayCell) {
      // What was pushed goes after whatever other threads have pushed.
      cell.splice(
        start === before.length ? Infinity : start,
        oldEnd - start,
        after.slice(start, newEnd),
        false,
      );
    } else {
      target.length = start;
      target.length = after.length;
      for (let i = start; i < after.length; i++) if (i in after) target[i] = after[i];
    }
  }
}

class TypedArrayMirror extends ListMirror<Scalars> {
  readonly needsExtensible = false;

  read(array: Scalars): Contents {
    const numeric = TYPED_ARRAYS.get(typedArrayName(array)) as Numeric;
    return new Contents(NO_KEYS, Reflect.construct(numeric.array, [array]));
  }

  patch(target: Scalars, { values: before }: Contents, contents: Contents): void {
    const after = contents.values as Scalars;
    const length = Math.min(before.length, after.length);
    for (let start = 0; start < length; start++) {
      let end = start;
      while (end < length && !Object.is(before[end], after[end])) end++;
      if (end > start) target.set(after.slice(start, end) as never, start);
      start = end;
    }
  }
}

const dateMirror: Mirror<Date> = {
  needsExtensible: false,
  read: (date) => new Contents(NO_KEYS, [date.getTime()]),
  matches: (date, { values }) => Object.is(date.getTime(), values[0]),
  patch: (target, _, { values }) => void target.setTime(values[0] as number),
  patchAt: () => 0,
  record: () => false,
};

export const MIRRORS: Partial<Record<Kind, Mirror>> = {
  object: new ObjectMirror(),
  struct: new ObjectMirror(),
  map: new MapMirror(),
  set: new SetMirror(),
  array: new ArrayMirror(),
  typedArray: new TypedArrayMirror(),
  date: dateMirror,
};
