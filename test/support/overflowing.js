import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

/** Tries `action` at every depth from the end of the JS stack up, until it returns. `words` moves the frames on. */
export function climb(action, words = 0) {
  const descend = () => {
    try {
      return descend();
    } catch {
      return action();
    }
  };
  return Reflect.apply(descend, undefined, Array(words).fill(0));
}

/** Where a call fails depends on which code V8 has optimised, which the flags make the same in every run. */
export function runOverflowing(program, name) {
  const args = ["--no-concurrent-recompilation", "--no-liftoff", fileURLToPath(program), name];
  return execFileSync(process.execPath, args, { encoding: "utf8", timeout: 60_000 });
}
