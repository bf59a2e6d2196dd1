/** `heap.probes`. */
export interface Probes {
  /** Returns the function that detaches. */
  on(name: string, listener: (...args: never[]) => void): () => void;
}
