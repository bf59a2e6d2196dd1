/// <reference lib="esnext.disposable" preserve="true" />

import { SgenError } from "../index.js";
import type { Handle } from "../index.js";
import { badArgument, checkCallback } from "./errors.js";
import type { Model } from "./heap/model.js";
import type { Located } from "./heap/words.js";
import type { Host } from "./host.js";
import type { NotAsync } from "./types.js";

declare const target: unique symbol;

/** Lets another thread adopt a retained view. It survives `postMessage`; its contents are private. */
export interface ViewToken<T = unknown> {
  readonly sgenView: unknown;
  readonly [target]?: T;
}

interface TokenContents {
  readonly heap: string;
  readonly handle: Handle;
}

/** A view that outlives its scope. It keeps its object alive until it is disposed or collected, or its thread ends. */
export interface RetainedView<T = unknown> extends Disposable {
  /** Hands `fn` a live view, as `store.use` does. */
  use<R>(fn: (view: T) => NotAsync<R>): R;
  /** Returns a copy, as `store.get` does. */
  get(): T;
  /** The token is good until `dispose`, which must then be called: from now on nothing else releases the object. */
  share(): ViewToken<T>;
  dispose(): void;
}

const abandoned = new FinalizationRegistry<{ model: Model; handle: Handle }>(({ model, handle }) =>
  model.release(handle),
);

function isBadHandle(error: unknown): boolean {
  return error instanceof SgenError && error.code === "BAD_HANDLE";
}

export class Retainer<T> implements RetainedView<T> {
  readonly #host: Host;
  #handle: Handle | undefined;
  /** Until it is shared, its handle is one that ends with this thread. */
  #isShared = false;

  /** Call it inside `run`. */
  constructor(host: Host, value: Located) {
    const { model } = host;
    this.#host = host;
    this.#handle = model.hold(value);
    abandoned.register(this, { model, handle: this.#handle }, this);
  }

  /** Call it inside `run`. */
  static adopt<T>(host: Host, token: ViewToken<T>): Retainer<T> {
    const { model } = host;
    const contents = token?.sgenView as TokenContents | undefined;
    if (typeof contents?.handle !== "number") throw badArgument("a token from share()", token);
    if (contents.heap !== model.heap.id)
      throw new SgenError("BAD_ARGUMENT", "This token belongs to another heap");
    try {
      return new Retainer(host, model.root(model.held(contents.handle)));
    } catch (cause) {
      if (!isBadHandle(cause)) throw cause;
      throw new SgenError("VIEW_EXPIRED", "The view that this token came from has been disposed", { cause });
    }
  }

  use<R>(fn: (view: T) => R): R {
    checkCallback(fn);
    const host = this.#host;
    return host.scope(() => host.decode(host.model.held(this.#live())) as T, fn);
  }

  get(): T {
    const host = this.#host;
    return host.m.run(() => host.copyOut(host.model.held(this.#live())) as T);
  }

  share(): ViewToken<T> {
    const { model, m } = this.#host;
    const local = this.#live();
    if (!this.#isShared) {
      abandoned.unregister(this);
      this.#handle = m.run(() => m.createHandle(m.deref(local)));
      this.#isShared = true;
      model.release(local);
    }
    const sgenView: TokenContents = { heap: model.heap.id, handle: this.#live() };
    return { sgenView };
  }

  dispose(): void {
    const handle = this.#handle;
    if (handle === undefined) return;
    abandoned.unregister(this);
    try {
      this.#host.model.release(handle);
    } catch (error) {
      // An earlier call overflowed the JS stack after it had freed the handle.
      if (!isBadHandle(error)) throw error;
    }
    this.#handle = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #live(): Handle {
    if (this.#handle === undefined)
      throw new SgenError("VIEW_EXPIRED", "This retained view has been disposed");
    return this.#handle;
  }
}
