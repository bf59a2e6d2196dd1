// Only the "dom" lib declares all of these. They merge with it, and let our declarations compile without it.

interface Growable {
  readonly buffer: ArrayBufferLike;
  grow(pages: number): number;
}

/* eslint-disable @typescript-eslint/no-namespace, @typescript-eslint/no-empty-object-type */
declare global {
  namespace WebAssembly {
    interface Memory extends Growable {}
    interface Module {}
  }
  interface AbortSignal {
    readonly aborted: boolean;
  }
}

export {};
