import { SgenError } from "../../platform/errors.js";
import { checkOptions } from "../../platform/options.js";
import type { LogEvent, TypeTable } from "../../protocol/read/types.js";
import { checkArgument } from "../common/arguments.js";
import { parseAddress, type Address } from "./address.js";
import { Collections, isNumber, nameCollections, parseCollection, type CollectionId } from "./collections.js";
import { readEntries } from "./entries.js";
import { addressFilter, eventFilter, typeFilter, type Filter } from "./filters.js";
import { findOrigin, Follower } from "./follow.js";
import { matchOf, type GrepMatch } from "./match.js";
import {
  WINDOW_OPTIONS,
  type LogCondition,
  type LogInfo,
  type LogInput,
  type LogListener,
  type WindowOptions,
} from "../input/input.js";
import { withRereadable } from "../input/rereadable.js";

/** An event must match every list that is given. It matches a list if it matches any item of the list. */
export interface GrepOptions extends WindowOptions {
  /** Matches an event that holds the address, or concerns an object or a range that covers it. */
  addresses?: readonly Address[];
  /** Matches an event that names the type. */
  types?: readonly string[];
  events?: readonly string[];
  threads?: readonly number[];
  /** `"minor:3"` and `"major:0"` by index, or a number for the nth to end, from 1. */
  collections?: readonly CollectionId[];
  /** Matches the events of the first object to occupy this address, wherever that object is at the time. */
  follow?: Address;
  /** Makes `follow` choose the object that occupies the address at the event with this number. */
  at?: number;
}

/** Searches a log, ours or Mono's. */
export async function grepLog(
  input: LogInput,
  options: GrepOptions,
  onMatch: (match: GrepMatch) => void,
): Promise<LogCondition> {
  checkOptions("grepLog", options, [
    "addresses",
    "types",
    "events",
    "threads",
    "collections",
    "follow",
    "at",
    ...WINDOW_OPTIONS,
  ]);
  checkArgument(
    typeof onMatch === "function",
    "The third argument is a function that gets each match",
    onMatch,
  );
  checkFilters(options);
  const address = options.follow === undefined ? undefined : parseAddress(options.follow);
  const ids = (options.collections ?? []).map(parseCollection);
  const { onProgress } = options;
  const run = async (files: LogInput): Promise<LogCondition> => {
    const collections = await nameCollections(files, ids, { onProgress });
    const origin =
      address === undefined ? undefined : await findOrigin(files, address, options.at, { onProgress });
    const search = new Search({ ...options, collections }, origin && new Follower(origin), onMatch);
    const { truncated, damaged, warnings } = await readEntries(files, search, options);
    return { truncated, damaged, warnings: [...warnings, ...search.warnings()] };
  };
  return address !== undefined || ids.some(isNumber) ? withRereadable(input, run) : run(input);
}

function checkFilters(options: GrepOptions): void {
  for (const key of ["addresses", "types", "events", "threads", "collections"] as const) {
    checkArgument(Array.isArray(options[key] ?? []), `${key} is a list`, options[key]);
  }
  if (options.at !== undefined && options.follow === undefined) {
    throw new SgenError("BAD_ARGUMENT", "at needs an address to follow");
  }
}

class Search implements LogListener {
  private readonly collections = new Collections();
  private readonly filters: Filter[] = [];
  private types: TypeTable = new Map();

  constructor(
    private readonly options: GrepOptions,
    private readonly follower: Follower | undefined,
    private readonly onMatch: (match: GrepMatch) => void,
  ) {}

  /** The search ends when the followed object dies, unless a filter must see the whole log to warn of an unused name. */
  get done(): boolean {
    return this.follower?.dead === true && !this.filters.some((filter) => filter.warnings);
  }

  start(log: LogInfo): void {
    const { events, threads, collections, types, addresses } = this.options;
    this.types = log.types;
    if (events?.length) this.filters.push(eventFilter(events, log));
    if (threads?.length) this.filters.push({ passes: ({ thread }) => threads.includes(thread) });
    if (collections?.length) this.filters.push(this.collections.filter(collections));
    if (types?.length) this.filters.push(typeFilter(types, log));
    if (addresses?.length) this.filters.push(addressFilter(addresses));
  }

  event(event: LogEvent): void {
    if (!this.track(event)) return;
    for (const filter of this.filters) if (!filter.passes(event)) return;
    this.onMatch(matchOf(event, this.collections.current, this.types));
  }

  skipped(event: LogEvent): void {
    this.track(event);
  }

  /** Returns false if an object is followed and the event is not about it. */
  private track(event: LogEvent): boolean {
    this.collections.hear(event);
    return this.follower?.hear(event) ?? true;
  }

  gap(): void {
    this.collections.gap();
  }

  warnings(): string[] {
    return this.filters.flatMap((filter) => filter.warnings?.() ?? []);
  }
}
