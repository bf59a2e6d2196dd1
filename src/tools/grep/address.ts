import { SgenError, show } from "../../platform/errors.js";

/** Text is hexadecimal if it starts with `0x`, and decimal otherwise. */
export type Address = string | number | bigint;

export function parseAddress(address: Address): bigint {
  const text = String(address);
  const isExact = typeof address !== "number" || Number.isSafeInteger(address);
  if (isExact && /^(0x[\da-f]+|\d+)$/i.test(text) && BigInt(text) < 1n << 64n) return BigInt(text);
  throw new SgenError("BAD_ARGUMENT", `${show(address)} is not an address, such as 0x40a010`);
}
