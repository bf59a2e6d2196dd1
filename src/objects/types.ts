// The types that check the use of a store at compile time.

declare const outlivesScope: unique symbol;
declare const problem: unique symbol;

/** The promise of a queue's operation. It needs no view, so a scope's callback may return it. */
export type Pending<T> = Promise<T> & { readonly [outlivesScope]: true };

/** No value has this type. The compiler shows its reason in the error. */
interface Refused<Reason extends string> {
  readonly [problem]: Reason;
}

/** The result of a callback that must finish within its scope. */
export type NotAsync<R> = R &
  (0 extends 1 & R
    ? unknown
    : R extends Pending<unknown>
      ? unknown
      : R extends PromiseLike<unknown>
        ? Refused<"The callback must not be async: its views would end at its first await">
        : unknown);

type Callable = (...args: never[]) => unknown;
type Keyed<K, V> = { get(key: K): V | undefined; has(key: K): boolean };
type Queue<T> = { readonly items: T[]; close(): void };
type Opaque = Date | ArrayBufferView | { tryHold: Callable };

/**
 * `T`, unless it holds a function or a symbol. The compiler expands a mapped array type at once, which
 * never ends for a type such as JSON's, so arrays other than tuples have a case of their own.
 */
export type Storable<T> = unknown extends T
  ? T
  : T extends Callable | symbol
    ? Refused<"A function or a symbol cannot be stored">
    : T extends string | number | bigint | boolean | null | undefined | Opaque
      ? T
      : T extends Keyed<infer K, infer V>
        ? Iterable<readonly [Storable<K>, Storable<V>]>
        : T extends ReadonlySet<infer Member>
          ? Iterable<Storable<Member>>
          : T extends Queue<infer Item>
            ? Queue<Storable<Item>>
            : T extends readonly (infer Element)[]
              ? Element[] extends T
                ? T extends unknown[]
                  ? Storable<Element>[]
                  : readonly Storable<Element>[]
                : StorableParts<T>
              : StorableParts<T>;

type StorableParts<T> = { [Key in keyof T]: Storable<T[Key]> };

/** The keys that lead on from a value. */
type KeyOf<T> = unknown extends T
  ? unknown
  : T extends Keyed<infer K, unknown>
    ? K
    : T extends readonly unknown[] | ArrayBufferView
      ? number | "length"
      : T extends Opaque | Queue<unknown> | ReadonlySet<unknown>
        ? never
        : T extends object
          ? keyof T
          : never;

type Child<T, Key> = unknown extends T
  ? unknown
  : T extends Keyed<never, infer V>
    ? V
    : Key extends keyof T
      ? T[Key]
      : undefined;

/** `Path` if each of its keys leads on from `T`. Otherwise the first wrong one is replaced with those that do. */
export type PathIn<T, Path extends readonly unknown[]> = Path extends readonly [infer Key, ...infer Rest]
  ? Key extends KeyOf<T>
    ? [Key, ...PathIn<Child<T, Key>, Rest>]
    : [KeyOf<T>, ...unknown[]]
  : Path;

export type ValueAt<T, Path extends readonly unknown[]> = Path extends readonly [infer Key, ...infer Rest]
  ? ValueAt<Child<T, Key>, Rest>
  : Path extends readonly []
    ? T
    : unknown;
