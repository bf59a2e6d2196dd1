import { CELL, Cell, INSPECT, receiverCell } from "../cell.js";
import { imitate } from "./class-view.js";

const { getTime, setTime } = Date.prototype;

export class DateCell extends Cell {
  createView(): object {
    return new DateView(this);
  }

  get time(): number {
    return this.host.model.m.getF64(this.poll(), 0);
  }

  set time(time: number) {
    const { model } = this.host;
    model.m.setF64(model.writable(this.poll()), 0, time);
  }

  /** Updates the view's own time, which `new Date(view)` reads without calling a method. */
  refresh(): void {
    setTime.call(this.view, this.host.model.m.getF64(this.ref, 0));
  }
}

/** A real Date, so that `new Date(view)` and `Intl` take it. Each method first brings it up to date. */
class DateView extends Date {
  readonly #cell: DateCell;

  constructor(cell: DateCell) {
    super(cell.time);
    this.#cell = cell;
  }

  get [CELL](): DateCell {
    return this.#cell;
  }

  [INSPECT](): unknown {
    return this.#cell.inspect(0);
  }
}

for (const name of Object.getOwnPropertyNames(Date.prototype)) {
  if (name === "constructor") continue;
  function value(this: DateView, ...args: unknown[]): unknown {
    const cell = receiverCell(this, DateCell);
    const date = new Date(cell.time);
    const result: unknown = Reflect.apply(Reflect.get(Date.prototype, name), date, args);
    if (name.startsWith("set")) cell.time = getTime.call(date);
    setTime.call(this, getTime.call(date));
    return result;
  }
  Object.defineProperty(DateView.prototype, name, { value, writable: true, configurable: true });
}

imitate(DateView, Date);
