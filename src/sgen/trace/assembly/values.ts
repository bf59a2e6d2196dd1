// Slots in the client's own encoding: NaN-boxed, or with tag bits.

import * as A from "../../../../assemblyscript/runtime/abi";
import { lowestSlot, Progress } from "./common";
import * as env from "./env";
import { mark } from "./mark";
import { noteOldTarget, promote } from "./promote";

/** The loops trace the bare pointer in a slot of the context, so that the value itself never lacks its tag. */
function visitPointer(ctx: u32, slot: u32, ref: u32, tag: u32): void {
const mode = load<u32>(ctx, A.TRACER_MODE);
if (ref >= env.nurseryEnd && !(mode & A.MODE_MARK)) {
if (!noteOldTarget(mode, slot, ref)) env.visitDecoded(ref, slot);
return;
}
const decoded = ctx + A.TRACER_DECODED;
store<u32>(decoded, ref);
if (mode & A.MODE_MARK) mark(ctx, decoded, 1, 0);
else if (mode & A.MODE_PLAIN_COPY) promote(ctx, decoded, 1, 0);
else Progress.bits = 1;
if (Progress.bits) env.visitDecoded(ref, slot);
else if (load<u32>(decoded) != ref) store<u32>(slot, load<u32>(decoded) | tag);
}

/** Visits the values in [start, end) whose first words `pattern` picks from each 32. */
export function scanValues(ctx: u32, start: u32, end: u32, pattern: u32): void {
const span = min(load<u32>(ctx, A.TRACER_SPAN_SEEN), env.heapEnd - env.nurseryStart - 1);
for (; pattern && start < end; start += 128) {
for (let bits = pattern; bits && lowestSlot(start, bits) < end; bits &= bits - 1) {
const slot = lowestSlot(start, bits);
// One load, since a mutator may be storing a number there.
const value = env.valueSize == 8 ? load<u64>(slot) : <u64>load<u32>(slot);
const tag = <u32>value & A.IMMEDIATE_BITS;
const ref = <u32>value - tag;
if (ref - env.nurseryStart > span || !((env.pointerTags >> tag) & 1)) continue;
if ((<u32>(value >> 32) & env.boxMask) == env.boxTag) visitPointer(ctx, slot, ref, tag);
}
}
}
