// The report as a person meets it: a file, opened in Chromium.

import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { gatherReport } from "../../dist/tools/report/gather.js";
import { renderReport } from "../../dist/tools/report/html.js";
import { writeLog } from "../cli/support.js";
import { describeInChromium, launchChromium } from "../support/chromium.js";
import { leak, prepend, record } from "./programs.js";
import { HOSTILE_NAME, monoLog, scratchPath } from "./support.js";

describeInChromium("the report's page", () => {
  let browser, page, troubles;
  beforeAll(async () => {
    browser = await launchChromium();
    page = await browser.newPage();
    page.on("pageerror", (error) => troubles.push(error.message));
    page.on("console", (message) => message.type() === "error" && troubles.push(message.text()));
    page.on("request", (request) => request.isNavigationRequest() || troubles.push(request.url()));
  });
  afterEach(() => expect(troubles).toEqual([]));
  afterAll(() => browser?.close());

  const drawn = () =>
    page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

  async function open(log) {
    const path = scratchPath("report.html");
    writeFileSync(path, renderReport(await gatherReport(log)));
    troubles = [];
    await page.goto(pathToFileURL(path).href);
    await drawn();
  }

  async function openRecorded(program, name = "heap.log") {
    const path = scratchPath(name);
    const stats = record(path, program);
    await open(path);
    return stats;
  }

  /** Axes, grids and empty cells are grey, so these are the pixels that show data. */
  const colouredPixels = (section) =>
    page
      .locator(`#${section} canvas`)
      .last()
      .evaluate((canvas) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.filter(
          (alpha, i) => i % 4 === 3 && alpha > 128 && Math.abs(data[i - 3] - data[i - 1]) > 80,
        ).length;
      });
  const column = (section, n) => page.locator(`#${section} td:nth-child(${n})`).allTextContents();
  const click = (section, name) => page.locator(`#${section}`).getByRole("button", { name }).click();

  test("draws every section of a full log, steps through the map, and filters collections", async () => {
    const { collections } = await openRecorded(leak);
    const all = collections.minor + collections.major;
    for (const section of ["sizes", "pauses", "histogram", "utilisation", "map", "pins"]) {
      expect(await colouredPixels(section), section).toBeGreaterThan(10);
    }
    expect(await page.textContent(".figure .value")).toBe(`${all}`);
    expect(await page.textContent("#findings article")).toMatch(/A growing live set/);
    expect(await column("types", 5)).toEqual(["100.0%"]);

    expect(await page.textContent("#map .position")).toMatch(`Collection ${all} (major, explicit)`);
    const atEnd = await colouredPixels("map");
    await page.locator("#map input").fill("0");
    await click("map", "Next");
    expect(await page.textContent("#map .position")).toMatch("Collection 2 (");
    expect(await colouredPixels("map")).toBeLessThan(atEnd / 2);
    await page
      .locator("#map canvas")
      .last()
      .hover({ position: { x: 12, y: 3 } });
    expect(await page.locator("#map .pointed").last().textContent()).toMatch(
      /^0x[\da-f]+: .* full, mostly Cell/,
    );
    await click("map", "Play");
    await page.getByText("The end of the log").waitFor();

    await page.getByLabel("trigger").selectOption({ label: "explicit (6)" });
    expect(await column("collections", 3)).toEqual(Array(6).fill("explicit"));
    expect(await column("collections", 4)).toEqual(Array(6).fill("completed"));
  });

  test("shows type names and file names as text", async () => {
    const name = "<img src=x onerror=alert(1)>&amp;.log";
    const program = ({ heap, m }) => {
      const type = heap.defineType({ name: HOSTILE_NAME, size: 8, refs: [0] });
      prepend(m, type, m.push(0), 100);
      m.createHandle(m.alloc(type), "pinned");
      heap.collect();
    };
    await openRecorded(program, name);
    const shown = HOSTILE_NAME.replace("\u001b", "\\u001b").replace("\u202e", "\\u202e");
    expect([...(await column("types", 1)), ...(await column("pins", 1))]).toContain(shown);
    expect(await page.textContent("#map .key")).toBe(shown);
    expect(await page.textContent("h1")).toContain(name);
    expect(await page.title()).toContain(name);
    expect([await page.locator("img").count(), await page.locator("script").count()]).toEqual([0, 2]);
  });

  test("says what a Mono log lacks, and that it was cut short", async () => {
    await open(monoLog("cache-killed"));
    for (const section of ["sizes", "map", "types"])
      expect(await page.textContent(`#${section} .absent`)).toMatch(/Mono/);
    for (const section of ["pauses", "histogram", "pins"])
      expect(await colouredPixels(section)).toBeGreaterThan(10);
    expect(await page.textContent(".warning")).toMatch(/pause/);
  });

  test("opens a log with no collection", async () => {
    await openRecorded(({ m, Cell }) => m.alloc(Cell));
    expect(await page.textContent("#collections .absent")).toBe("The log has no collection.");
    expect(await page.textContent("#map .position")).toBe("The end of the log");
  });

  test("is no larger a document at 100,000 collections, and reaches the last", async () => {
    const script = ({ collect, emit }) => {
      for (let i = 0; i < 100_000; i++) {
        collect({ start: 10 * i, end: 10 * i + 1 + (i % 5) }, () => {
          emit("pinStats", i % 7, 16 * (i % 7), 0, 0);
          emit("heapStats", 0, 4096, 0, i, 0, 4096 + i, 4096 * i, i);
        });
      }
    };
    await open(writeLog(script, { level: "light" }));
    expect(await page.evaluate(() => document.querySelectorAll("*").length)).toBeLessThan(1000);
    expect(await colouredPixels("pauses")).toBeGreaterThan(100);
    await click("collections", "Last");
    expect((await column("collections", 1)).at(-1)).toBe("100,000");
  });
});
