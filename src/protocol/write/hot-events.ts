// The four events that make up nearly all of a full log, specialised by hand. When an event's numbers take a byte
// apiece, it is a single store. They are closures because V8 folds a closure's views and constants into its caller.

import { Ev } from "../events.js";
import type { LogWriter } from "../log-writer.js";
import * as buffers from "./buffer.js";
import type { Encoder } from "./encoder.js";

export type HotEvents = Pick<LogWriter, "allocNursery" | "store" | "rootPush" | "rootPop">;

export function hotEvents(encoder: Encoder): HotEvents {
  const { CURSOR, BASE } = buffers;
  const { view, state } = encoder.buffer;
  const { full } = encoder;
  const [ALLOC, STORE, PUSH, POP] = [Ev.allocNursery.id, Ev.store.id, Ev.rootPush.id, Ev.rootPop.id];

  /** An address's code if it takes one byte, and otherwise something bigger, or negative. */
  const near = (address: number, base: number): number => {
    const delta = (address - base) | 0;
    return (address & 7) !== 0 || address === 0 ? -1 : ((delta >> 1) ^ ((delta >> 31) << 1)) | 1;
  };

  return {
    allocNursery: (address, size, type) => {
      const at = state[CURSOR];
      const code = near(address, state[BASE]);
      if (at === 0 || at > full || code >>> 7 !== 0 || size >= 0x80 || type >= 0x80) {
        return encoder.allocNursery(address, size, type);
      }
      view.setInt32(at, ALLOC | (code << 8) | (size << 16) | (type << 24), true);
      state[BASE] = address;
      state[CURSOR] = at + 4;
    },

    store: (object, offset, value) => {
      const at = state[CURSOR];
      const objectCode = near(object, state[BASE]);
      const valueCode = near(value, object);
      if (at === 0 || at > full || (objectCode | valueCode) >>> 7 !== 0 || offset >= 0x80) {
        return encoder.store(object, offset, value);
      }
      view.setInt32(at, STORE | (objectCode << 8) | (offset << 16) | (valueCode << 24), true);
      state[BASE] = value;
      state[CURSOR] = at + 4;
    },

    rootPush: (value) => {
      const at = state[CURSOR];
      const code = near(value, state[BASE]);
      if (at === 0 || at > full || code >>> 7 !== 0) return encoder.rootPush(value);
      view.setInt16(at, PUSH | (code << 8), true);
      state[BASE] = value;
      state[CURSOR] = at + 2;
    },

    rootPop: (count) => {
      const at = state[CURSOR];
      if (at === 0 || at > full || count >= 0x80) return encoder.rootPop(count);
      view.setInt16(at, POP | (count << 8), true);
      state[CURSOR] = at + 2;
    },
  };
}
