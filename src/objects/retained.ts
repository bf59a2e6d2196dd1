/// <reference lib="esnext.disposable" preserve="true" />

import { SgenError } from "../index.js";
import type { Handle } from "../index.js";
import type { Host } from "./cell.js";
import { badArgument, checkCallback } from "./errors.js";
import { requireRoomToWrite } from "./heap/headroom.js";
import type { Model } from "./heap/model.js";
import type { Located } from "./heap/words.js";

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

/** A view that outlives its scope. It keeps its object alive until it is disposed, or itself collected. */
export interface RetainedView<T = unknown> extends Disposable {
  /** As `store.use`. */
  use<R>(fn: (view: T) => R): R;
  /** As `store.get`: a copy. */
  get(): T;
  /** The token is good until `dispose`, which must then be called: being collected no longer releases the object. */
  share(): ViewToken<T>;
  dispose(): void;
}

const abandoned = new FinalizationRegistry<{ model: Model; handle: Handle }>(({ model, handle }) =>
  model.release(handle),
);

export class Retainer<T> implements RetainedView<T> {
  readonly #host: Host;
  #handle: Handle | undefined;

  /** Inside `run`. */
  constructor(host: Host, value: Located) {
    const { model } = host;
    this.#host = host;
    requireRoomToWrite();
    this.#handle = model.hold(value);
    abandoned.register(this, { model, handle: this.#handle }, this);
  }

  /** Inside `run`. */
  static adopt<T>(host: Host, token: ViewToken<T>): Retainer<T> {
    const { model } = host;
    const contents = token?.sgenView as TokenContents | undefined;
    if (typeof contents?.handle !== "number") throw badArgument("a token from share()", token);
    if (contents.heap !== model.heap.id)
      throw new SgenError("BAD_ARGUMENT", "This token belongs to another heap");
    try {
      return new Retainer(host, model.root(model.held(contents.handle)));
    } catch (cause) {
      if (!(cause instanceof SgenError) || cause.code !== "BAD_HANDLE") throw cause;
      throw new SgenError("VIEW_EXPIRED", "The view that this token came from has been disposed", { cause });
    }
  }

  use<R>(fn: (view: T) => R): R {
    checkCallback(fn);
    const host = this.#host;
    return host.enter(() => fn(host.decode(host.model.held(this.#live())) as T));
  }

  get(): T {
    const host = this.#host;
    return host.enter(() => host.copyOut(host.model.held(this.#live())) as T);
  }

  share(): ViewToken<T> {
    const sgenView: TokenContents = { heap: this.#host.model.heap.id, handle: this.#live() };
    abandoned.unregister(this);
    return { sgenView };
  }

  dispose(): void {
    const handle = this.#handle;
    if (handle === undefined) return;
    requireRoomToWrite();
    this.#handle = undefined;
    abandoned.unregister(this);
    this.#host.model.release(handle);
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
