import { parentPort, workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";
import { client, runProgram } from "./program.js";

const { token, stay, ...options } = workerData;
const heap = attachHeap(token, { client });
runProgram(heap, options);
if (stay) parentPort.on("message", () => heap.close());
else heap.close();
parentPort.postMessage("done");
