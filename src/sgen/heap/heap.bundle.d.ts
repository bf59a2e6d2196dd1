export { attachHeap, createHeap } from "./create.js";
