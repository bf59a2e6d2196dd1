// What the kernel imports: the addresses of one heap's tables, and the tracer's general paths.

export declare const nurseryStart: u32;
export declare const nurseryEnd: u32;
export declare const heapEnd: u32;
export declare const nurseryState: u32;
export declare const retainedObjects: u32;
/** These two are offset, so that an address indexes them with no subtraction. */
export declare const ages: u32;
export declare const chunkVisits: u32;
export declare const allocatedBits: u32;
export declare const whiteBits: u32;
export declare const blockKinds: u32;
export declare const blockMoves: u32;
export declare const modUnionCards: u32;
export declare const modUnionCardsSummary: u32;
export declare const sizeClasses: u32;
export declare const cellSizes: u32;
export declare const cellReciprocals: u32;
/** The client's encoding of values: see `ValueFormat`. */
export declare const valueSize: u32;
export declare const boxMask: u32;
export declare const boxTag: u32;
export declare const pointerTags: u32;

/** Deals with any exact slot. */
export declare function visit(slot: u32): void;
/** Deals with any pointer that was decoded from the value at `slot`. */
export declare function visitDecoded(ref: u32, slot: u32): void;
/** Deals with any conservative word. */
export declare function visitWord(word: u32): void;
/** Scans any gray entry. */
export declare function scan(entry: u32): void;
/** Runs the client's `afterCopy`. */
export declare function mend(to: u32, from: u32): void;
/** Empties the context's records. */
export declare function flushRecords(): void;
