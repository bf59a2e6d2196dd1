// `heap.ts` and all that it imports, joined into one file by the build.
export * from "./heap.js";
