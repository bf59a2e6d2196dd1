/** The stable `code` of every error that the library throws. */
export type ErrorCode =
  | "BAD_ARGUMENT"
  | "BAD_HANDLE"
  | "BAD_LAYOUT"
  | "BAD_LENGTH"
  | "BAD_LOG"
  | "BAD_MODULE"
  | "BAD_OFFSET"
  | "BAD_OPTION"
  | "BAD_REF"
  | "BAD_REQUEST"
  | "BAD_SCRIPT"
  | "BAD_VALUE"
  | "CALLBACK_FAILED"
  | "CRITICAL_REGION"
  | "CROSS_DOMAIN"
  | "DOMAIN_IN_USE"
  | "FROZEN"
  | "HEAP_BROKEN"
  | "HEAP_CLOSED"
  | "IN_CALLBACK"
  | "LIMIT_REACHED"
  | "LOCK_MISUSE"
  | "LOG_FAILED"
  | "MISSING_CALLBACK"
  | "MODULE_ABORTED"
  | "NOT_FOUND"
  | "OUT_OF_MEMORY"
  | "OUTSIDE_RUN"
  | "QUEUE_CLOSED"
  | "ROOT_STACK_OVERFLOW"
  | "ROOT_STACK_UNDERFLOW"
  | "STACK_OVERFLOW"
  | "THREAD_DIED"
  | "THREAD_TIMEOUT"
  | "TYPE_CONFLICT"
  | "UNSUPPORTED"
  | "VERIFY_FAILED"
  | "VIEW_EXPIRED";

export class SgenError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = "SgenError";
    this.code = code;
  }
}

/** The heap is at its limit even after a complete collection. It is intact and stays usable. */
export class OutOfMemoryError extends SgenError {
  constructor(message: string) {
    super("OUT_OF_MEMORY", message);
    this.name = "OutOfMemoryError";
  }
}

/** Receives a failure that has no caller to be thrown at, such as a finalizer's. */
export type ErrorReporter = (error: SgenError) => void;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : show(error);
}

/** A value as an error message quotes it. Control characters are escaped. */
export function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  return Array.isArray(value) ? "an array" : "an object";
}

export function hex(address: number): string {
  return `0x${address.toString(16)}`;
}
