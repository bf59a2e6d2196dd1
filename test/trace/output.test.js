import { describe, expect, test } from "vitest";
import { printed, run } from "./support.js";

const HEADING = "           value  ------------- Distribution ------------- count    ";

function lines(statements, prelude = "") {
  return run(`${prelude}\nBEGIN { ${statements} }`).output.split("\n");
}

function each(values, statement) {
  return values.map((value) => statement.replaceAll("$", value)).join("; ");
}

describe("printf", () => {
  test.each([
    ['"[%5d][%-5d][%05d][%+d][% d]", 42, 42, -42, 42, 42', "[   42][42   ][-0042][+42][ 42]"],
    ['"%x %X %#x %#o %p %#06x", 255, 255, 255, 8, 4096, 10', "ff FF 0xff 010 1000 0x000a"],
    ['"%u %x %lu", -1, -1, -1L', "4294967295 ffffffff 18446744073709551615"],
    ['"%lld %.4d %6.3d [%.0d]", 1, 7, -7, 0', "1 0007   -007 []"],
    ['"[%5s][%-5s][%.2s]", "ab", "ab", "abc"', "[   ab][ab   ][ab]"],
    ['"[%*d][%*d][%.*s]", 3, 1, -3, 1, 1, "ab"', "[  1][1  ][a]"],
    [`"%c%% %'d", 65, 1234567`, "A% 1,234,567"],
  ])("%s", (args, text) => {
    expect(printed(`printf(${args})`)).toBe(text);
  });
});

describe("aggregations", () => {
  test.each([
    ["count()", 4],
    ["sum($)", 15],
    ["min($)", -2],
    ["max($)", 10],
    ["avg($)", 3],
    ["stddev($)", 4],
  ])("%s", (call, value) => {
    expect(lines(each([3, -2, 10, 4], `@ = ${call}`))).toEqual(["", String(value).padStart(17), ""]);
  });

  test("rows go by value and then by key, and aggregations in the script's order", () => {
    expect(lines('@z["b"] = sum(1); @z["c"] = sum(-5); @z["a"] = sum(1); @a[7, 8L] = count()')).toEqual([
      "",
      "  c                                                                -5",
      "  a                                                                 1",
      "  b                                                                 1",
      "        7                8                1",
      "",
    ]);
  });

  test("options sort by key and in reverse", () => {
    const script = `${each([1, 3, 2], "@[$] = sum(-$)")}; printa("%d", @)`;
    expect(lines(script)[0]).toBe("321");
    expect(lines(script, "#pragma D option aggsortkey")[0]).toBe("123");
    expect(lines(script, "#pragma D option aggsortrev")[0]).toBe("123");
  });

  test("quantize", () => {
    expect(lines(each([1, 2, 3, 3, 16, -1], '@["k"] = quantize($)'))).toEqual([
      "",
      "  k".padEnd(52),
      HEADING,
      "              -2 |                                         0        ",
      "              -1 |@@@@@@@                                  1        ",
      "               0 |                                         0        ",
      "               1 |@@@@@@@                                  1        ",
      "               2 |@@@@@@@@@@@@@@@@@@@@                     3        ",
      "               4 |                                         0        ",
      "               8 |                                         0        ",
      "              16 |@@@@@@@                                  1        ",
      "              32 |                                         0        ",
      "",
      "",
    ]);
  });

  test("lquantize", () => {
    expect(lines(each([-1, 0, 9, 20], "@ = lquantize($, 0, 20, 10)"))).toEqual([
      "",
      "",
      HEADING,
      "             < 0 |@@@@@@@@@@                               1        ",
      "               0 |@@@@@@@@@@@@@@@@@@@@                     2        ",
      "              10 |                                         0        ",
      "           >= 20 |@@@@@@@@@@                               1        ",
      "",
      "",
    ]);
  });

  test("negative weights grow leftwards", () => {
    expect(lines("@ = quantize(1, -1); @ = quantize(2, 3)").slice(4, 6)).toEqual([
      "               1                @@@@@|                     -1       ",
      "               2                     |@@@@@@@@@@@@@@@      3        ",
    ]);
  });

  test("the extremes have buckets", () => {
    const rows = lines("@ = quantize(9223372036854775807); @ = quantize(1 << 63)").slice(3, -2);
    expect([rows.length, rows[0].split(" ")[0], rows.at(-1).split(" ")[0]]).toEqual([
      127,
      "-4611686018427387904",
      "4611686018427387904",
    ]);
  });

  test("histograms are sorted by their weighted sums", () => {
    expect(
      printed('@["a"] = quantize(64); @["b"] = quantize(1); @["b"] = quantize(2); printa("%s", @)'),
    ).toBe("ba");
  });

  test("printa joins by key, and what it printed is not printed again", () => {
    const script =
      '@a["x"] = sum(2); @a["y"] = sum(1); @b["x"] = max(9); @b["z"] = max(5); printa("%s %@d %@3d|", @a, @b)';
    expect(printed(script)).toBe("z 0   5|y 1   0|x 2   9|");
  });

  test("printa with no format starts with a blank line", () => {
    expect(printed("@ = count(); printa(@)")).toBe("\n                1\n");
  });

  test.each([
    ["trunc(@, 2)", "3=30 4=40 "],
    ["trunc(@, -2)", "1=10 2=20 "],
    ["trunc(@)", ""],
    ["clear(@)", "1=0 2=0 3=0 4=0 "],
    ["normalize(@, 20)", "1=0 2=1 3=1 4=2 "],
    ["normalize(@, 20); denormalize(@)", "1=10 2=20 3=30 4=40 "],
  ])("%s", (action, text) => {
    expect(printed(`${each([2, 4, 1, 3], "@[$] = sum($ * 10)")}; ${action}; printa("%d=%@d ", @)`)).toBe(
      text,
    );
  });

  test("a cleared histogram shows the buckets round 0", () => {
    expect(
      lines("@ = quantize(99); clear(@)")
        .slice(3, -2)
        .map((row) => parseInt(row)),
    ).toEqual([-1, 0, 1]);
  });
});
