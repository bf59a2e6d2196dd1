import { parentPort } from "node:worker_threads";
import * as jobs from "./jobs.js";

parentPort.on("message", async ({ job, args }) => {
  try {
    parentPort.postMessage({ value: await jobs[job](...args) });
  } catch ({ message, code, stack }) {
    parentPort.postMessage({ error: { message, code, stack } });
  }
});
