import { Cell, receiverCell } from "../cell.js";
import { Lock } from "../concurrent.js";
import { checkCallback } from "../errors.js";
import { requireRoomToWrite } from "../heap/headroom.js";
import { LOCK } from "../heap/layout.js";
import { ClassView, imitate } from "./class-view.js";

export class LockCell extends Cell {
  createView(): object {
    return new LockView(this);
  }
}

class LockView extends ClassView<Cell> implements Lock {
  hold<T>(fn: () => T): T {
    checkCallback(fn);
    const cell = receiverCell(this, LockCell);
    cell.poll();
    return cell.host.model.locked(cell, fn);
  }

  tryHold(fn: () => void): boolean {
    checkCallback(fn);
    const cell = receiverCell(this, LockCell);
    const { model } = cell.host;
    requireRoomToWrite();
    if (!model.m.tryLock(model.writable(cell.poll()), LOCK)) return false;
    model.unlockAfter(cell, fn);
    return true;
  }
}

imitate(LockView, Lock);
