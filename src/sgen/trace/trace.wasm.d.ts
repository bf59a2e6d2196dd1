import type { KernelCode } from "../../memory/kernel-code.js";

/** `assembly/trace.ts`, compiled by the build. */
declare const code: KernelCode;
export default code;
