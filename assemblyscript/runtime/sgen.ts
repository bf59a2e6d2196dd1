// What the host supplies, as the import module that has this file's name. src/assemblyscript/boundary.ts describes each.

export declare function refill(head: usize, id: u32, granules: usize): usize;
export declare function allocateLarge(id: u32, size: usize): usize;
export declare function allocateUnmanaged(size: usize): usize;
export declare function freeUnmanaged(ptr: usize): void;
export declare function remember(list: usize, count: u32): void;
export declare function report(count: u32): void;
export declare function pin(ptr: usize): bool;
export declare function unpin(ptr: usize): bool;
export declare function collect(): void;
