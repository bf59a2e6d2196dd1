import { Tracer } from "../../dist/tools/trace/tracer.js";

/** Runs a script over firings given as `[name, args, { thread, timestamp, provider }]`. */
export function run(script, firings = []) {
  const tracer = new Tracer(script);
  tracer.begin({ pid: 42, name: "app" });
  for (const [name, args = [], rest] of firings) {
    tracer.fire({ provider: "sgen", name, args, thread: 1, timestamp: 1000, ...rest });
  }
  return tracer.end();
}

/** What the statements print, without the blank line that ends every trace. */
export function printed(statements) {
  const { output, warnings } = run(`BEGIN { ${statements} }`);
  if (warnings.length > 0) throw new Error(warnings.join("\n"));
  return output.slice(0, -1);
}
