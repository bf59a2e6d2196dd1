// What only the tests' build of the collector contains. The bundle that ships has no call of these functions.

/** States an invariant. */
export function assert(holds: unknown, invariant: string): void {
  if (!holds) throw new Error(`An invariant of the collector does not hold: ${invariant}`);
}

/**
 * A named seam, at which a test can hold a thread up or plant a fault. The test sets `globalThis.sgenGcSeam` to a
 * function of the name, and returns true from it to plant the fault. In the bundle that ships, this is `false`.
 */
export function seam(name: string): boolean {
  return (globalThis as { sgenGcSeam?: (name: string) => unknown }).sgenGcSeam?.(name) === true;
}
