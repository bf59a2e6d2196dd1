// The one layer over the plain accessors, for a heap that checks its accesses, forwards them or logs them.

import { HEADER_SIZE } from "../../abi/object.js";
import type { Ref } from "../../client/types.js";
import { decodeValue } from "../../client/value-format.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Accessors } from "../api/mutator.js";
import type { ObjectModel } from "../types/object-model.js";
import type { Checks } from "./checks.js";
import type { Forwarding } from "./forwarding.js";
import type { StoreLog } from "./store-log.js";

type Way = "read" | "load" | "write";

const WIDTHS_BY_TYPE = {
  I8: 1,
  U8: 1,
  I16: 2,
  U16: 2,
  I32: 4,
  U32: 4,
  F32: 4,
  F64: 8,
  I64: 8,
  U64: 8,
} as const;
const WAYS_BY_VERB = {
  get: "read",
  load: "load",
  set: "write",
  store: "write",
  exchange: "write",
  compareExchange: "write",
  add: "write",
} as const;

type NumericAccessor = (ref: Ref, offset: number, a: never, b: never) => unknown;

export interface AccessorLayers {
  readonly check?: Checks;
  readonly forward?: Forwarding;
  readonly log?: StoreLog;
}

/** `plain.setRef` logs for itself. */
export function generalAccessors(
  plain: Accessors,
  objects: ObjectModel,
  events: Events,
  { check, forward, log }: AccessorLayers,
): Accessors {
  const locate = (ref: Ref, way: Way): Ref => (forward ? forward[way](ref) : ref);
  const holderOf = (ref: Ref, offset: number, way: Way): Ref =>
    locate(check ? check.slot(ref, offset, way === "write") : ref, way);
  const valueOf = (value: Ref, holder: Ref, offset: number): Ref => {
    check?.stored(value, holder, offset);
    return forward ? forward.present(value) : value;
  };
  const same = forward?.same ?? plain.same;

  const exchangeRef: Accessors["exchangeRef"] = (ref, offset, given) => {
    const holder = holderOf(ref, offset, "write");
    const value = valueOf(given, holder, offset);
    const previous = plain.exchangeRef(holder, offset, value);
    log?.stored(holder, offset, value, previous);
    return previous;
  };

  const stores: Partial<Accessors> = {
    exchangeRef,
    storeRef: (ref, offset, value) => void exchangeRef(ref, offset, value),
    compareExchangeRef: (ref, offset, expected, given) => {
      const holder = holderOf(ref, offset, "write");
      const value = valueOf(given, holder, offset);
      check?.value(expected);
      for (;;) {
        const held = plain.loadRef(holder, offset);
        if (!same(held, (expected >>> 0) as Ref)) return held;
        if (plain.compareExchangeRef(holder, offset, held, value) !== held) continue;
        log?.stored(holder, offset, value, held);
        return expected;
      }
    },
    setValue: (ref, offset, low, high = 0) => {
      const target = decodeValue(objects.format, low, high) as Ref;
      const holder = locate(check ? check.encodedSlot(ref, offset, true) : ref, "write");
      plain.setValue(holder, offset, low + (valueOf(target, holder, offset) - target), high);
      log?.barrier(holder, offset);
    },
    writeBarrier: (ref, offset) => {
      const type = check ? check.object(ref) : objects.typeOf(ref);
      const isEncoded = objects.format.valueSize !== 0 && type.isEncoded(type.slotAt(offset));
      const holder = isEncoded
        ? locate(check ? check.encodedSlot(ref, offset, true) : ref, "write")
        : holderOf(ref, offset, "write");
      const value = objects.read(holder + offset, isEncoded) as Ref;
      check?.stored(value, holder, offset);
      plain.writeBarrier(holder, offset);
      log?.stored(holder, offset, value);
    },
    rememberObject: (ref) => {
      check?.object(ref, true);
      const holder = locate(ref, "write");
      plain.rememberObject(holder);
      if (!objects.isYoung(holder))
        events.emitMutation(Ev.barrier, holder - HEADER_SIZE, objects.sizeOf(holder));
    },
  };
  if (!check && !forward) return { ...plain, ...stores };

  return {
    ...plain,
    ...numericAccessors(plain, (ref, offset, width, way, value) => {
      check?.data(
        ref,
        check.object(ref, way === "write"),
        offset,
        width,
        width,
        way === "write" ? "number" : "read",
      );
      if (way === "write" && width === 8) check?.boxedNumber(ref, offset, value);
      return locate(ref, way);
    }),
    ...stores,
    getRef: (ref, offset) => plain.getRef(holderOf(ref, offset, "read"), offset),
    loadRef: (ref, offset) => plain.loadRef(holderOf(ref, offset, "load"), offset),
    getValueRef: (ref, offset) =>
      plain.getValueRef(locate(check ? check.encodedSlot(ref, offset, false) : ref, "read"), offset),
    setRef: (ref, offset, value) => {
      const holder = holderOf(ref, offset, "write");
      plain.setRef(holder, offset, valueOf(value, holder, offset));
    },
    length: check ? (ref) => (check.array(ref), plain.length(ref)) : plain.length,
    typeOf: check ? (ref) => check.object(ref) : plain.typeOf,
    same: check ? (a, b) => same(check.value(a), check.value(b)) : same,
    ...(forward && !check && commonForwarded(plain, forward)),
  };
}

/** Each numeric accessor, made to act on the object that `locate` returns. */
function numericAccessors(
  plain: Accessors,
  locate: (ref: Ref, offset: number, width: number, way: Way, value: never) => Ref,
): Partial<Accessors> {
  const accessors: Record<string, NumericAccessor> = {};
  for (const [verb, way] of Object.entries(WAYS_BY_VERB)) {
    for (const [type, width] of Object.entries(WIDTHS_BY_TYPE)) {
      const inner: NumericAccessor | undefined = Reflect.get(plain, verb + type);
      if (inner)
        accessors[verb + type] = (ref, offset, a, b) =>
          inner(locate(ref, offset, width, way, b ?? a), offset, a, b);
    }
  }
  return accessors;
}

/** The commonest are specialised by hand, so that V8 can inline them. */
function commonForwarded(
  { getRef, setRef, getI32, setI32, getF64, setF64 }: Accessors,
  { read, write, present }: Forwarding,
): Partial<Accessors> {
  return {
    getRef: (ref, offset) => getRef(read(ref), offset),
    setRef: (ref, offset, value) => setRef(write(ref), offset, present(value)),
    getI32: (ref, offset) => getI32(read(ref), offset),
    setI32: (ref, offset, value) => setI32(write(ref), offset, value),
    getF64: (ref, offset) => getF64(read(ref), offset),
    setF64: (ref, offset, value) => setF64(write(ref), offset, value),
  };
}
