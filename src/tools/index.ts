export type { EventSpec, LoggedType } from "../protocol/events.js";
export type { HeapInfo } from "../protocol/log-writer.js";
export type { MonoFormat } from "../protocol/mono/entries.js";
export { exactValue } from "../protocol/mono/to-events.js";
export type { Damage, LogEvent, LogHeader } from "../protocol/read/types.js";
export type {
  ReplayedHeap,
  ReplayedObject,
  ReplayedReference,
  ReplayedRoot,
  RootPath,
  Violation,
  ViolationKind,
} from "../protocol/replay/types.js";
export { diffSnapshots, type Growth, type SnapshotDiff } from "./snapshot/diff.js";
export { exportLog, type ExportFormat, type ExportOptions } from "./export/export.js";
export { grepLog, type GrepOptions } from "./grep/grep.js";
export type { GrepMatch } from "./grep/match.js";
export { readLog } from "./input/input.js";
export type {
  LogCondition,
  LogInfo,
  LogInput,
  LogListener,
  LogSummary,
  ReadOptions,
  WindowOptions,
} from "./input/input.js";
export { recordLog, type RecordOptions, type RecordResult } from "./record/record.js";
export { replayLog, type ReplayOptions, type ReplayResult } from "./replay/replay.js";
export { writeHeapSnapshot } from "./snapshot/snapshot.js";
export { logStats, type StatsOptions } from "./stats/stats.js";
export type { ByGeneration, Durations, Flow, LateThread, LogStats, TypeStats } from "./stats/types.js";
export { traceHeap, type HeapTrace } from "./trace/live.js";
export { traceLog } from "./trace/log.js";
export { traceProcess } from "./trace/process.js";
export type { TraceOptions, TraceResult } from "./trace/tracer.js";
export { tuneLog, type TuneOptions, type TuneResult } from "./tune/tune.js";
export type { TuneCandidate, TuneGoal } from "./tune/ranking.js";
