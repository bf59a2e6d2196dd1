// The map of the heap: a grid of cells for each space, and a slider that steps through collections.

import { hex } from "../../../platform/errors.js";
import { generationName } from "../../common/event-fields.js";
import { formatBytes, formatCount, formatMs, formatPercent } from "../../common/text.js";
import { FULL_CELL, PINNED_CELL, type Collections, type HeapMap, type MapStrip } from "../model.js";
import { button, colour, element, fill } from "./dom.js";

/** A cell's side and the gap after it, in CSS pixels. */
const PITCH = 8;
const PLAY_INTERVAL_MS = 120;
/** This minimum keeps a cell visible even if it holds a single object. */
const FAINTEST = 0.25;
const OTHER_TYPES = "Other types";

interface Cell {
  readonly type: number;
  readonly pinned: boolean;
  readonly share: number;
}

function cellsOf(frame: string): Cell[] {
  const bytes = Uint8Array.from(atob(frame), (character) => character.charCodeAt(0));
  return Array.from({ length: bytes.length / 2 }, (_, i) => ({
    type: bytes[2 * i] & ~PINNED_CELL,
    pinned: bytes[2 * i] >= PINNED_CELL,
    share: bytes[2 * i + 1] / FULL_CELL,
  }));
}

class StripView {
  readonly box: HTMLElement;
  private readonly canvas = element("canvas", "");
  private readonly pointed = element("span", "pointed");
  private cells: Cell[] = [];
  private columns = 1;

  constructor(
    private readonly strip: MapStrip,
    private readonly types: readonly string[],
  ) {
    const scale = element("span", "hint", `${formatBytes(strip.cellSize)} a cell`);
    this.box = element("div", "strip", element("h3", "", strip.title, scale, this.pointed), this.canvas);
    this.canvas.role = "img";
    this.canvas.ariaLabel = strip.title;
    this.canvas.addEventListener("mousemove", ({ offsetX, offsetY }) => this.point(offsetX, offsetY));
    this.canvas.addEventListener("mouseleave", () => fill(this.pointed));
  }

  draw(frame: number): void {
    const { canvas } = this;
    this.cells = cellsOf(this.strip.frames[frame]);
    this.columns = Math.max(Math.floor(this.box.clientWidth / PITCH), 1);
    const pitch = Math.round(PITCH * devicePixelRatio);
    canvas.width = this.columns * pitch;
    canvas.height = Math.ceil(this.cells.length / this.columns) * pitch;
    canvas.style.width = `${this.columns * PITCH}px`;

    const pen = canvas.getContext("2d");
    if (pen === null) return;
    const [empty, ink] = [colour("rule"), colour("ink")];
    const colours = [...this.types.map((_, i) => colour(`type${i}`)), colour("muted")];
    const side = pitch - Math.round(devicePixelRatio);
    this.cells.forEach(({ type, pinned, share }, i) => {
      const square = (style: string, opacity: number, inset: number): void => {
        const [x, y] = [(i % this.columns) * pitch, Math.floor(i / this.columns) * pitch];
        pen.fillStyle = style;
        pen.globalAlpha = opacity;
        pen.fillRect(x + inset, y + inset, side - 2 * inset, side - 2 * inset);
      };
      if (share === 0) square(empty, 1, 0);
      else square(colours[type], FAINTEST + (1 - FAINTEST) * share, 0);
      if (pinned) square(ink, 1, Math.round(side / 4));
    });
  }

  private point(x: number, y: number): void {
    const index = Math.floor(y / PITCH) * this.columns + Math.floor(x / PITCH);
    if (!(index in this.cells)) return fill(this.pointed);
    const { type, pinned, share } = this.cells[index];
    const mostly = `${formatPercent(share)} full, mostly ${this.types[type] ?? OTHER_TYPES.toLowerCase()}`;
    const address = hex(this.strip.start + index * this.strip.cellSize);
    fill(this.pointed, `${address}: ${share === 0 ? "empty" : mostly}${pinned ? ", with a pin" : ""}`);
  }
}

function captionOf(number: number, collections: Collections): string {
  const row = collections.number.indexOf(number);
  const what = `${generationName(collections.generation[row])}, ${collections.labels[collections.trigger[row]]}`;
  return `Collection ${formatCount(number)} (${what}) at ${formatMs(collections.startMs[row])}`;
}

/** `collections` is undefined if there were none, and then the end of the log is the only frame. */
export function heapMap({ types, stride, strips }: HeapMap, collections?: Collections): HTMLElement {
  const views = strips.map((strip) => new StripView(strip, types));
  const last = strips[0].frames.length - 1;
  const caption = element("span", "position");
  const slider = element("input", "");
  Object.assign(slider, {
    type: "range",
    min: 0,
    max: last,
    value: Math.max(last - 1, 0),
    ariaLabel: "Collection",
  });

  const step = (by: number): void => {
    slider.valueAsNumber += by;
    const frame = slider.valueAsNumber;
    fill(
      caption,
      collections && frame < last ? captionOf((frame + 1) * stride, collections) : "The end of the log",
    );
    for (const view of views) view.draw(frame);
  };
  let timer: number | undefined;
  const togglePlay = (): void => {
    const advance = (): void => (slider.valueAsNumber < last ? step(1) : togglePlay());
    window.clearInterval(timer);
    if (timer === undefined && slider.valueAsNumber >= last - 1) step(-last);
    timer = timer === undefined ? window.setInterval(advance, PLAY_INTERVAL_MS) : undefined;
    fill(play, timer === undefined ? "Play" : "Stop");
  };
  const play = button("Play", togglePlay);
  slider.addEventListener("input", () => step(0));

  const controls = element(
    "div",
    "controls",
    play,
    button("Previous", () => step(-1)),
    button("Next", () => step(1)),
    slider,
    caption,
  );
  const keys = types.map((name, i) => element("span", `key type${i}`, name));
  keys.push(element("span", "key", OTHER_TYPES), element("span", "key pinned", "Pinned"));
  if (stride > 1) keys.push(element("span", "hint", `One collection in ${formatCount(stride)} is shown.`));
  new ResizeObserver(() => step(0)).observe(controls);
  return element("div", "", controls, ...views.map(({ box }) => box), element("div", "keys", ...keys));
}
