export type { LogEvent, LogHeader } from "../protocol/read/types.js";
export { exactValue, readLog } from "./input.js";
export type { LogFile, LogInfo, LogInput, LogListener, LogSummary, ReadOptions } from "./input.js";
export { replayLog, type ReplaySummary } from "./replay.js";
export type * from "../protocol/replay/types.js";
