// The stock runtime calls a global `__finalize`, if there is one, for each object that it frees.

export let released = 0;

class Resource {
  constructor(public amount: i32) {}
}

export function acquire(count: i32): void {
  for (let i = 0; i < count; i++) new Resource(3);
}

function release(ptr: usize): void {
  if (load<u32>(ptr - 8) == idof<Resource>()) released += changetype<Resource>(ptr).amount;
}

// `@global` is not TypeScript on a function, so the test has asc make this one global with --use.
export { release };
