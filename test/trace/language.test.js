import fc from "fast-check";
import { SgenError } from "sgen-gc";
import { describe, expect, test } from "vitest";
import { printed, run } from "./support.js";

const SEED = 5;

describe("expressions", () => {
  test.each([
    ["1 + 2 * 3", 7],
    ["(1 + 2) * 3", 9],
    ["10 - 4 - 3", 3],
    ["7 / 2", 3],
    ["-7 / 2", -3],
    ["-7 % 3", -1],
    ["1 << 40", 2 ** 40],
    ["-8 >> 1", -4],
    ["6 & 3 | 8 ^ 1", 11],
    ["1 | 2 == 2", 1],
    ["~5", -6],
    ["!0 + !7", 1],
    ["1 < 2 == 1", 1],
    ["2 && 3", 1],
    ["1 || 1 / 0", 1],
    ["0 && 1 / 0", 0],
    ["1 ^^ 2", 0],
    ["0 ? 1 : 0 ? 2 : 3", 3],
    ["0x1F + 010 + 'a' + 5ULL", 141],
    ["9223372036854775807 + 1", -(2n ** 63n)],
    ["9007199254740993 - 9007199254740992", 1],
    ["(uint64_t)-2 / 2", 2n ** 63n - 1n],
    ["(uint64_t)-1 > 0", 1],
    ["(char)200", -56],
    ["(unsigned short)-1", 65535],
    ["(int)0x100000005", 5],
    ['"a" < "b" && "a" == "a" && "a" != NULL', 1],
    ['strlen(strjoin("ab", "c"))', 3],
    ['index("banana", "an", 2)', 3],
    ["pid == $target && pid == 42", 1],
  ])("%s is %s", (expression, value) => {
    expect(printed(`printf("%d", ${expression})`)).toBe(String(value));
  });

  test.each([
    ['substr("collector", 3, 4)', "lect"],
    ['substr("collector", -3)', "tor"],
    ['substr("collector", 1, -1)', "ollecto"],
    ['strstr("a.b.c", ".b")', ".b.c"],
    ['copyinstr("abc", 2)', "ab"],
    ['strjoin(toupper("a"), tolower("B"))', "Ab"],
    ["lltostr(-12)", "-12"],
    ['stringof "x\\ty\\x41\\101\\""', 'x\tyAA"'],
    ["strjoin(probeprov, probename)", "dtraceBEGIN"],
  ])("%s is %j", (expression, value) => {
    expect(printed(`trace(${expression})`)).toBe(value);
  });

  test("arithmetic agrees with 64-bit two's complement", () => {
    const model = {
      "+": (a, b) => a + b,
      "-": (a, b) => a - b,
      "*": (a, b) => a * b,
      "/": (a, b) => a / b,
      "%": (a, b) => a % b,
      "^": (a, b) => a ^ b,
    };
    const int64 = fc.bigInt(-(2n ** 63n) + 1n, 2n ** 63n - 1n);
    const agrees = (a, operator, b) => {
      expect(printed(`trace((${a}) ${operator} (${b}))`)).toBe(
        String(BigInt.asIntN(64, model[operator](a, b))),
      );
    };
    fc.assert(fc.property(int64, fc.constantFrom(...Object.keys(model)), int64.filter(Boolean), agrees), {
      seed: SEED,
    });
  });

  test("assignments have values", () => {
    expect(printed('a = b = 5; a += 2; a <<= 1; printf("%d %d %d %d %d", a, b++, b, --b, n++)')).toBe(
      "14 5 6 5 0",
    );
  });

  test("if and else", () => {
    expect(printed('if (0) { trace("a") } else if (1) trace("b"); else { trace("c"); } trace("d")')).toBe(
      "bd",
    );
  });
});

describe("variables", () => {
  test("self-> is per thread, this-> per firing, and a global is shared", () => {
    const script = `gc-begin { self->n++; this->n++; n++; } gc-begin { printf("%d:%d,%d,%d ", tid, self->n, this->n, n); }`;
    const firings = [1, 2, 1].map((thread) => ["gc-begin", [0], { thread }]);
    expect(run(script, firings).output).toBe("1:1,1,1 2:1,1,2 1:2,1,3 \n");
  });

  test("tuples that read alike are different keys", () => {
    expect(printed('a["x,y", "z"] = 1; a["x", "y,z"] = 2; trace(a["x,y", "z"]); trace(a["", ""])')).toBe(
      "10",
    );
  });

  test("only a declared type is narrow", () => {
    const script = `uint8_t small; self string s; BEGIN { wide = 0; small = wide = 0x100000101; printf("%d %d [%s]", small, wide, self->s) }`;
    expect(run(script).output).toBe("1 4294967553 []\n");
  });

  test("a variable can be read above its first assignment", () => {
    expect(
      run('END { printf("%s %d", last, n) } gc-end { last = arg2; n++ }', [["gc-end", [0, 0, "idle"]]])
        .output,
    ).toBe("idle 1\n");
  });

  test("names of Object.prototype are ordinary", () => {
    expect(
      printed(
        '__proto__ = 1; constructor = 2; @toString = sum(__proto__ + constructor); printa("%@d", @toString)',
      ),
    ).toBe("3");
  });
});

describe("clauses", () => {
  test.each([
    "mono$target:::gc-end",
    "mono*:::gc-end",
    "mono1234:::gc-end",
    "sgen:::gc-end",
    "sgen$target:::gc-e?d",
    ":::gc-end",
    "gc-end",
    "mono$target:mono-sgen::gc-end",
    "gc-end, gc-en*",
  ])("%s matches once", (description) => {
    expect(run(`${description}{trace(probename)}`, [["gc-begin"], ["gc-end"]]).output).toBe("gc-end\n");
  });

  test("a predicate can divide", () => {
    const firings = [3, 4, 5, 6].map((index) => ["gc-end", [0, index]]);
    expect(run("gc-end/arg1 / 2 == 2/ /* c */ { trace(arg1) }", firings).output).toBe("45\n");
  });

  test("a file's trappings are skipped", () => {
    expect(
      run(
        '#!/usr/sbin/dtrace -s\r\n#pragma D option quiet\r\n#pragma D option bufsize=4m /* c */\r\n#pragma ident "a"\r\n#pragma D depends_on provider mono\r\n// c\r\nBEGIN { trace(1); };\r\n',
      ).output,
    ).toBe("1\n");
  });

  test("exit finishes its clause, skips the rest, and runs END", () => {
    const script =
      'gc-end { exit(3); trace("a") } gc-end { trace("b") } END { trace("c") } END { trace("d") }';
    expect(run(script, [["gc-end"], ["gc-end"]])).toMatchObject({ output: "acd\n", status: 3 });
  });

  test("a fault ends its clause only, and is counted", () => {
    const firings = [0, 2, 0].map((generation) => ["gc-end", [generation]]);
    expect(run('gc-end { trace("x"); trace(10 / arg0) } gc-end { trace(".") }', firings)).toMatchObject({
      output: ".x5..\n",
      warnings: ['line 1, column 31: division by zero, in "gc-end" (2 times)'],
    });
  });

  test("an argument that is text in one probe only is checked as it runs", () => {
    const { output, warnings } = run("gc-end, gc-requested /arg2 != 0/ { trace(copyinstr(arg2)) }", [
      ["gc-end", [0, 0, "idle"]],
      ["gc-requested", [0, 0, 1]],
    ]);
    expect(output).toBe("idle\n");
    expect(warnings).toEqual([expect.stringContaining("expected a string")]);
  });

  test("a string cannot grow without end", () => {
    const { warnings } = run('BEGIN { s = "x" } gc-end { s = strjoin(s, s) }', Array(40).fill(["gc-end"]));
    expect(warnings).toEqual([expect.stringMatching(/at most 65536 characters.*24 times/)]);
  });

  test("a type's name cannot drive the terminal", () => {
    expect(
      run("gc-obj-pinned { trace(arg3) }", [["gc-obj-pinned", [8, 16, "", "\x1b[2J\n", 0]]]).output,
    ).toBe("\\u001b[2J\\u000a\n");
  });

  test("a probe of Mono's runtime is accepted, with a warning", () => {
    expect(run("mono$target:::method-compile-begin { trace(copyinstr(arg1)) }").warnings).toEqual([
      expect.stringContaining("never fires"),
    ]);
  });
});

describe("errors", () => {
  test.each([
    ["", "line 1, column 1: expected a probe description, not the end of the script"],
    [
      "BEGIN {}\n  mono$target:::gc-ned {}",
      'line 2, column 3: no probe matches "mono$target:::gc-ned"; the nearest is "sgen:::gc-end"',
    ],
    ["begin {}", 'the nearest is "dtrace:::BEGIN"'],
    ["a:b:c:d:e {}", "provider:module:function:name"],
    ["BEGIN {\r\n x = 1\r\n y = 2 }", 'line 3, column 2: expected ";", not "y"'],
    ["BEGIN { x = 1;", 'column 15: expected "}"'],
    ["BEGIN { /* x", "column 9: this comment never ends"],
    ['BEGIN { trace("x) }', "column 15: this quote is not closed"],
    ["BEGIN { trace(“x”) }", 'unexpected character "“"'],
    ["BEGIN { trace(1.5) }", '"1.5" is not an integer'],
    ["BEGIN { trace(99999999999999999999) }", "does not fit in 64 bits"],
    ["BEGIN { trace(timestmap) }", 'column 15: unknown variable "timestmap"; the nearest is "timestamp"'],
    ["BEGIN { self->ts = 1; trace(self->st) }", 'the nearest is "self->ts"'],
    ["BEGIN { constructor(1) }", 'unknown function "constructor"'],
    ["BEGIN { @ = quantise(1) }", 'the nearest is "quantize"'],
    ["BEGIN { @a = count(); @a = sum(1) }", '"@a" is already a count'],
    ['BEGIN { @a[1] = count(); @a["x"] = count() }', "has other keys"],
    ["BEGIN { @a = count(1) }", "takes 0 arguments, not 1"],
    ["BEGIN { @a = count(); x = @a }", "has no value"],
    ["BEGIN { @pins = count(); printa(@pin) }", 'the nearest is "@pins"'],
    ["BEGIN { @ = lquantize(1, 0, pid) }", "must be constant"],
    ["BEGIN { @ = lquantize(1, 0, 1 / 0) }", "division by zero"],
    ["BEGIN { @ = lquantize(1, 5, 5) }", "from 1 to 65535"],
    ["BEGIN { arg0 = 1 }", "cannot be assigned"],
    ['BEGIN { x = 1; x = "a" }', "expected an integer"],
    ["gc-end { trace(copyinstr(arg0)) }", "column 26: expected a string"],
    ['BEGIN { printf("%d") }', "fewer arguments"],
    ['BEGIN { printf("", 1) }', "no conversion for this argument"],
    ['BEGIN { printf("%s", 1) }', "expected a string"],
    ['BEGIN { printf("%f", 1) }', 'unknown conversion "%f"'],
    ['BEGIN { printf("%999999999d", 1) }', "at most 4096"],
    ['BEGIN { @ = count(); printa("%d", @) }', "fewer keys"],
    ["gc-end { x = *(int *)copyin(arg0, 4) }", "cannot read memory"],
    ["#include <x.h>\nBEGIN {}", "no preprocessor"],
    ["#pragma D opton aggsortkey\nBEGIN {}", 'expected "#pragma D option NAME"'],
    ["#pragma option aggsortkey\nBEGIN {}", 'expected "#pragma D option NAME"'],
    ["#pragma D option quiet, aggsortkey\nBEGIN {}", "one option to a line"],
    ["#pragma D option flowindent\nBEGIN {}", 'option "flowindent" is not supported'],
  ])("%j", (script, message) => {
    expect(() => run(script)).toThrow(
      expect.objectContaining({ code: "BAD_SCRIPT", message: expect.stringContaining(message) }),
    );
  });

  // Each prints what shows that all of its levels ran.
  test.each([
    ["parentheses", (n) => `trace(${"1 + (".repeat(n >> 1)}1${")".repeat(n >> 1)})`, "48"],
    ["negations", (n) => `trace(${"!".repeat(n)}7)`, "0"],
    ["sums", (n) => `trace(1${" + 1".repeat(n)})`, "96"],
    ["assignments", (n) => `${"x += ".repeat(n)}1; trace(x)`, "1"],
    ["conditionals", (n) => `trace(${"0 ? 0 : ".repeat(n)}7)`, "7"],
    ["keys", (n) => `a[1] = 2; a[2] = 1; trace(${"a[".repeat(n)}1${"]".repeat(n)})`, "2"],
    ["ifs", (n) => `${"if (++x) ".repeat(n)}trace(x)`, "95"],
  ])("%s nest up to the limit", (_, nested, expected) => {
    expect(printed(nested(95))).toBe(expected);
    expect(() => printed(nested(50_000))).toThrow(
      /^line 1, column \d+: the script nests more than 100 levels/,
    );
  });

  test(`any run of tokens either runs to its end or is refused with a place (seed ${SEED})`, () => {
    const words =
      `x y self->a this->b @ @a arg0 arg2 NULL 0 1 "s" "%d" "%@d" = += ++ + - / < == && ! ? : ( ) [ ] , ; { } if (int) (string) count() sum(1) quantize( printf( printa( trunc( trace( strjoin(`.split(
        " ",
      );
    const outcomes = { ran: 0, refused: 0 };
    const runsOrIsRefused = (tokens) => {
      const script = `gc-end, gc-requested { x = 1; @a[1] = count(); ${tokens.join(" ")} }
        gc-end, gc-requested { firings++; } END { printf("<%d>", firings); }`;
      let result;
      try {
        result = run(script, [
          ["gc-end", [0, 0, "idle"]],
          ["gc-requested", [0, 0, 1]],
        ]);
      } catch (error) {
        expect(error).toBeInstanceOf(SgenError);
        expect(error.message).toMatch(/^line [12], column \d+: /);
        return void outcomes.refused++;
      }
      expect(result.output).toContain("<2>");
      if (tokens.length > 1) outcomes.ran++;
    };
    fc.assert(fc.property(fc.array(fc.constantFrom(...words), { maxLength: 7 }), runsOrIsRefused), {
      seed: SEED,
      numRuns: 3000,
    });
    expect(outcomes.ran).toBeGreaterThan(10);
    expect(outcomes.refused).toBeGreaterThan(1000);
  });
});
