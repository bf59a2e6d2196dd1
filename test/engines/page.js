// Runs the checks, and posts their results to the server. Under a policy that forbids Wasm, it checks the error instead.

import { createHeap } from "../../dist/index.js";
import { runChecks } from "./checks.js";

function checkRefusal() {
  let error;
  try {
    createHeap();
  } catch (thrown) {
    error = thrown;
  }
  const isClear = error?.code === "UNSUPPORTED" && error.message.includes("wasm-unsafe-eval");
  return { "a policy that forbids Wasm is named": isClear ? "ok" : String(error) };
}

const isStrict = location.search === "?strict";
await fetch("/results", {
  method: "POST",
  body: JSON.stringify(isStrict ? checkRefusal() : await runChecks()),
});
if (isStrict) location.search = "";
