import { later } from "../../platform/node.js";

/** A busy thread is given its turn this often at most. */
const BUSY_INTERVAL_MS = 50;

const ringWeakly = (alarm: WeakRef<Alarm>) => (): void => alarm.deref()?.ring(true);

/** Gives a thread turns at work that nobody asked for: from its event loop, or from the allocator if that never runs. */
export class Alarm {
  private readonly tasks: ((isIdle: boolean) => void)[] = [];
  private cancelTimer: (() => void) | undefined;
  private cancelWeakTimer: (() => void) | undefined;
  private weakSelf: WeakRef<Alarm> | undefined;
  private dueAt = Infinity;
  private lastBusyTurn = performance.now();

  onTurn(task: (isIdle: boolean) => void): void {
    this.tasks.push(task);
  }

  /** Asks for a turn from the event loop within so many milliseconds. */
  set(delayMs: number): void {
    const dueAt = performance.now() + delayMs;
    if (dueAt >= this.dueAt) return;
    this.cancelTimer?.();
    this.dueAt = dueAt;
    this.cancelTimer = later(() => {
      this.dueAt = Infinity;
      this.ring(true);
    }, delayMs);
  }

  /** As `set`, for a distant turn that must not keep the heap if the program drops it. It replaces the last such. */
  setWeakly(delayMs: number): void {
    this.cancelWeakTimer?.();
    this.cancelWeakTimer = later(ringWeakly((this.weakSelf ??= new WeakRef(this))), delayMs);
  }

  /** The caller is at a safepoint, and may collect. */
  offerBusyTurn(): void {
    const now = performance.now();
    if (now - this.lastBusyTurn < BUSY_INTERVAL_MS) return;
    this.lastBusyTurn = now;
    this.ring(false);
  }

  ring(isIdle: boolean): void {
    for (const task of this.tasks) task(isIdle);
  }

  close(): void {
    this.cancelTimer?.();
    this.cancelWeakTimer?.();
    this.tasks.length = 0;
  }
}
