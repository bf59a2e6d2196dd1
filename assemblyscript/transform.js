// The asc transform that asconfig.json names (through options.json).
export { default } from "../dist/toolchain/asc/transform.js";
