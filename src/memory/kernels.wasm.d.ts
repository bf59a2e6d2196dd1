import type { KernelCode } from "./kernel-code.js";

/** `assembly/kernels.ts`, compiled by the build. */
declare const code: KernelCode;
export default code;
