// The view of a date is a real Date with the usual prototype, since comparisons and native code accept nothing else.
// It has setters and a `getTime` of its own, which go to the heap. The other getters are the built-in ones, and read
// the time that it had when it was last refreshed: defining them all on each view would take three times as long.

import { Binding, Cell, receiverCell } from "../cell.js";
import { ROOT_DATE_WRITES } from "../heap/layout.js";
import type { Model } from "../heap/model.js";

const { setTime } = Date.prototype;

const METHODS = Object.getOwnPropertyNames(Date.prototype)
  .filter((name) => name.startsWith("set") || name === "getTime")
  .map((name) => {
    function value(this: Date, ...args: unknown[]): number {
      const cell = receiverCell(this, DateCell);
      const time = Reflect.apply(Reflect.get(Date.prototype, name), new Date(cell.time), args) as number;
      if (name !== "getTime") cell.time = time;
      return setTime.call(this, time);
    }
    return [name, { value, configurable: true }] as const;
  });

export class DateCell extends Cell {
  createView(): object {
    const view = Binding.set(new Date(this.time), this);
    for (const [name, descriptor] of METHODS) Object.defineProperty(view, name, descriptor);
    this.host.views.dates.add(this);
    return Object.preventExtensions(view);
  }

  get time(): number {
    return this.access((ref) => this.host.m.getF64(ref, 0));
  }

  set time(time: number) {
    const { model, views } = this.host;
    this.access((ref) => {
      model.m.setF64(model.writable(ref), 0, time);
      views.dates.countWrite();
    });
  }

  refresh(): void {
    setTime.call(this.view, this.time);
  }
}

/** This thread's views of dates. */
export class DateViews {
  private readonly cells = new Set<DateCell>();
  /** The heap's count of writes to dates, when they were last all up to date. */
  private writes = 0;

  constructor(private readonly model: Model) {}

  add(cell: DateCell): void {
    this.cells.add(cell);
  }

  countWrite(): void {
    const { m, top } = this.model;
    if (m.addI32(top, ROOT_DATE_WRITES, 1) === this.writes) this.writes++;
  }

  /** A thread calls this after taking a lock or an item, since it must then see what was written before. */
  refresh(): void {
    if (this.cells.size === 0) return;
    const writes = this.model.m.loadI32(this.model.top, ROOT_DATE_WRITES);
    if (writes === this.writes) return;
    for (const cell of this.cells) if (!cell.isExpired) cell.refresh();
    this.writes = writes;
  }

  /** `entries` have just been taken out of the view table. */
  forgetExpired(entries: readonly unknown[]): void {
    const { cells } = this;
    if (cells.size === 0) return;
    for (const cell of entries as readonly DateCell[])
      if (cells.has(cell) && cell.isExpired) cells.delete(cell);
  }
}
