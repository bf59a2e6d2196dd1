// D's types. Arithmetic is done in 64 bits, as DTrace does it; a narrower type shows in casts, declarations and output.

export type Value = bigint | string;

interface IntegerType {
  readonly bits: number;
  readonly signed: boolean;
}

/** `unknown` is an argument that is text in some of a clause's probes only. It is checked when it is used. */
export type Type = IntegerType | "string" | "unknown";

export const INT: IntegerType = { bits: 32, signed: true };
export const INT64: IntegerType = { bits: 64, signed: true };
export const UINT64: IntegerType = { bits: 64, signed: false };

export function wrap({ bits, signed }: IntegerType, value: bigint): bigint {
  return signed ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value);
}

export function asInteger(type: Type): IntegerType {
  return typeof type === "object" ? type : INT64;
}

/** The 64-bit type in which values of this type are computed. */
export function register(type: Type): IntegerType {
  const { bits, signed } = asInteger(type);
  return bits === 64 && !signed ? UINT64 : INT64;
}

/** C's usual arithmetic conversions. */
export function commonType(left: Type, right: Type): IntegerType {
  const [a, b] = [asInteger(left), asInteger(right)];
  const bits = Math.max(a.bits, b.bits, INT.bits);
  return { bits, signed: [a, b].every((type) => type.signed || type.bits < bits) };
}

const SIZES = new Map(Object.entries({ char: 8, short: 16, long: 64 }));
const TYPE_WORD =
  /^(?:string|(?:un)?signed|char|short|int|long|u?int(?:8|16|32|64|ptr)_t|s?size_t|uint_t|hrtime_t)$/;

export function isTypeWord(word: string): boolean {
  return TYPE_WORD.test(word);
}

/** The type that words such as `unsigned long` name. */
export function namedType(words: readonly string[]): Type {
  if (words.includes("string")) return "string";
  const signed = !words.some((word) => word.startsWith("u") || word === "size_t");
  const typedef = words.find((word) => word.endsWith("_t") && word !== "uint_t");
  if (typedef) return { bits: Number(/\d+/.exec(typedef) ?? 64), signed };
  return { bits: words.map((word) => SIZES.get(word)).find(Boolean) ?? INT.bits, signed };
}
