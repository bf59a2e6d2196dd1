// Only the "dom" lib declares WebAssembly. These merge with it, and let our declarations compile without it.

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
}

export {};
