// What a user of DTrace expects to find.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createHeap } from "sgen-gc";
import { traceHeap, traceLog } from "sgen-gc/tools";
import { describe, expect, test } from "vitest";
import { monoBytes, writeMinors } from "../cli/support.js";
import { INFO, scratchFolder } from "../log/support.js";
import { sgenGc } from "../support/cli.js";
import { printed, run } from "./support.js";

/** Its collections end at 10, 20 and so on up to 100 ms. */
const LOG = writeMinors(10);
const output = async (script, options) => (await traceLog(LOG, script, options)).output;
const squeezed = (text) =>
  text
    .trim()
    .replace(/ +/g, " ")
    .replace(/ ?\n ?/g, "\n");

test("a clause with no statements prints its firings, unless the script is quiet", async () => {
  expect(squeezed(await output("gc-end /arg1 < 2/"))).toBe(
    "TID FUNCTION:NAME ARGUMENTS\n1 :gc-end 0 0 nursery-full\n1 :gc-end 0 1 nursery-full",
  );
  expect(await output("gc-end {}", { options: ["quiet"] })).toBe("\n");
});

test.each(["tick-25ms", "profile:::tick-40hz", "tick-40", "tick-25000usec"])(
  "%s fires between the events of its time",
  async (tick) => {
    // The clock starts at the first event, at 9 ms.
    expect(await output(`gc-end { n++ } ${tick} { printf("%d@%d ", n, timestamp / 1000000) }`)).toBe(
      "3@34 5@59 8@84 \n",
    );
  },
);

test("ERROR fires after a fault, and not for its own", () => {
  const { output, warnings } = run(
    'BEGIN { trace("a") } BEGIN { x = 0; x = 1 / x } ERROR { trace(arg1) } ERROR { x = 1 / x }',
  );
  expect([output, warnings.length]).toEqual(["a2\n", 2]);
});

test("arguments are integers or strings, also in a description", async () => {
  const script = 'gc-$3 /arg1 == $1/ { printf("%d %s %s %d", $1 + 1, $$1, $2, $4) }';
  expect(await output(script, { args: ["0x3", "text", "end", "-2"] })).toBe("4 0x3 text -2\n");
  expect(await output('BEGIN { printf("%d[%s]", $1, $$2) }', { options: ["defaultargs"] })).toBe("0[]\n");
  await expect(output("BEGIN { trace($1) }", { args: ["1", "2"] })).rejects.toThrow(
    'no $2 for the argument "2"',
  );
});

test("args[] and inline stand for what they name", async () => {
  const script = "inline int LAST = 9; inline string WHY = args[2]; gc-end /args[1] == LAST/ { trace(WHY) }";
  expect(await output(script)).toBe("nursery-full\n");
});

test("walltimestamp is the time of day, where the log has one", async () => {
  const script = "gc-end /arg1 == 9/ { trace((walltimestamp + 500000) / 1000000) }";
  expect(await output(script)).toBe(`${INFO.startTime + 100}\n`);
  expect((await traceLog(monoBytes("compiler"), script)).warnings[0]).toMatch(
    /does not record the time of day/,
  );
  expect(printed(`printf("%Y", ${new Date(2024, 2, 5, 14, 7, 9).getTime()}000000)`)).toBe(
    "2024 Mar  5 14:07:09",
  );
});

test("llquantize has equal steps within each power", () => {
  const values = [0, 9, 10, 14, 15, 99, 100, 149, 150, 1000];
  const { output } = run(
    "gc-end { @ = llquantize(arg0, 10, 1, 2, 20) }",
    values.map((value) => ["gc-end", [value]]),
  );
  const rows = [...output.matchAll(/^ *(.*?) \|@* +(\d+) *$/gm)].map(
    ([, label, count]) => `${label}:${count}`,
  );
  expect(rows).toHaveLength(2 + 2 * 18);
  expect(rows.filter((row) => !row.endsWith(":0"))).toEqual([
    "< 10:2",
    "10:2",
    "15:1",
    "95:1",
    "100:2",
    "150:1",
    ">= 1000:1",
  ]);
});

test.each([
  ["gc-[be]*", ["gc-begin", "gc-end"]],
  ["gc-[!a-d]??", ["gc-end"]],
  ["[r-t]gen:::*w*st*-end", ["gc-world-stop-end", "gc-world-restart-end"]],
])("%s matches %j", async (description, names) => {
  const text = await output(`${description} /!seen[probename]++/ { printf("%s ", probename) }`, {
    options: ["zdefs"],
  });
  expect(text.match(/\S+/g) ?? []).toEqual(names);
});

test("h and hh cut a value to their size", () => {
  expect(printed('printf("%hhd %hx %hhu %hd %lx", 200, 0x12345, -1, 0x18000, 0x12345)')).toBe(
    "-56 2345 255 -32768 12345",
  );
});

test("ustack() gives the program's frames of a live heap", () => {
  const heap = createHeap();
  const trace = traceHeap(heap, "gc-begin { ustack(1) }");
  (function tidy() {
    heap.collect();
  })();
  expect(trace.stop().output).toMatch(/^\n +tidy \(.*habits.test.js:\d+:\d+\)\n\n$/);
  heap.close();
});

test.each([
  ["syscall::read:entry {}", `provider "syscall" is not supported`],
  ["pid$target:::entry {}", `provider "pid" is not supported`],
  ["sched:::on-cpu {}", `provider "sched" is not supported`],
  ["profile-997 {}", "nothing samples threads"],
  ["BEGIN { stack() }", `function "stack" is not supported`],
  ['BEGIN { system("ls") }', `function "system" is not supported`],
  ["BEGIN { trace(cpu) }", `variable "cpu" is not supported`],
  ["struct a { int b; }; BEGIN {}", `"struct" is not supported`],
  ["BEGIN { while (1) {} }", "no loops"],
  ["BEGIN { trace($pid) }", `variable "$pid" is not supported`],
  ["gc-end { trace(args[0]->size) }", "members are not supported"],
  ["BEGIN { trace(`hz) }", "variables are not supported"],
  ["#pragma D option nolibs\nBEGIN {}", `option "nolibs" is not supported`],
  ["BEGIN { trace(getmajor(1)) }", `unknown function "getmajor"`],
  ["node$target:::http-server-request {}", "no probe matches"],
  ["gc-end { ustack() }", "needs a running process"],
  ["tick-1ns {}", "200us or more"],
  ["tick-0 {}", "200us or more"],
  ["gc-[z-a] {}", "out of order"],
  ["BEGIN { trace($1) }", "$1 has no value"],
  ["BEGIN { trace(args[10]) }", "one index from 0 to 9"],
  ["BEGIN { @ = llquantize(1, 10, 0, 3, 30) }", "divide a power"],
])("%s is refused, with no other name on offer", async (script, message) => {
  const error = await output(script).catch((caught) => caught);
  expect(error).toMatchObject({ code: "BAD_SCRIPT", message: expect.stringContaining(message) });
  expect(error.message).not.toContain("nearest");
});

test("an option can be turned off again", async () => {
  const script = 'BEGIN { @["a"] = sum(1); @["b"] = sum(2); printa("%s%@d", @) }';
  expect(await output(script, { options: ["aggsortrev=true"] })).toBe("b2a1\n");
  expect(await output(`#pragma D option aggsortrev=off\n${script}`, { options: ["aggsortrev"] })).toBe(
    "a1b2\n",
  );
});

describe("the flags", () => {
  test("a value may touch its flag", async () => {
    const path = join(scratchFolder(), "log");
    writeFileSync(path, LOG);
    const result = await sgenGc([
      "trace",
      "-xzdefs",
      "-Zqngc-end",
      "-nBEGIN { trace($1) }",
      "-5",
      "--log",
      path,
    ]);
    expect(result).toEqual({ status: 0, stdout: "-5\n", stderr: "" });
  });

  test("-c runs a command, with -x, -Z, arguments, and -o appending", async () => {
    const path = join(scratchFolder(), "out");
    writeFileSync(path, "earlier\n");
    const script = 'gc-absent, gc-end { @[$1] = count(); @["a"] = count(); } END { printa("%s%@d", @) }';
    const command = `"${process.execPath}" 'test/trace/app.js' plain`;
    const result = await sgenGc([
      "trace",
      "-Z",
      "-x",
      "aggsortrev",
      "-n",
      script,
      "b",
      "-c",
      command,
      "-o",
      path,
    ]);
    expect(result).toEqual({ status: 7, stdout: "from the command\n", stderr: "" });
    expect(readFileSync(path, "utf8")).toBe("earlier\nb3a3\n");
  });

  test("-l lists what -n and -P match", async () => {
    const { stdout } = await sgenGc([
      "trace",
      "-l",
      "-P",
      "dtrace",
      "-n",
      "gc-begin",
      "-n",
      "mono$target:::gc-end",
    ]);
    expect(stdout.match(/\S+$/gm)).toEqual(["NAME", "BEGIN", "END", "ERROR", "gc-begin", "gc-end"]);
  });

  test("one that has no meaning here says so", async () => {
    expect((await sgenGc(["trace", "-F", "-n", "BEGIN", "-c", "true"])).stderr).toContain(
      "-F is not supported",
    );
  });
});
