import { SgenError } from "../platform/errors.js";
import type { LogEvent, TypeTable } from "../protocol/read/types.js";
import { readEntries } from "./grep/entries.js";
import { addressFilter, Collections, eventFilter, parseAddress, typeFilter } from "./grep/filters.js";
import type { Address, Filter } from "./grep/filters.js";
import { findOrigin, Follower } from "./grep/follow.js";
import { matchOf } from "./grep/match.js";
import type { GrepMatch } from "./grep/match.js";
import type { LogCondition, LogInfo, LogInput, LogListener, ReadOptions } from "./input.js";
import { withRereadable } from "./input/rereadable.js";

/** An event must fit every list that is given, and fits a list if it fits anything on it. */
export interface GrepOptions extends ReadOptions {
  /** It holds the address, or is about an object or a range that covers it. */
  addresses?: readonly Address[];
  /** It names the type. */
  types?: readonly string[];
  events?: readonly string[];
  threads?: readonly number[];
  /** `"minor:3"` and `"major:0"` by index, or a number for the nth to begin, from 1. */
  collections?: readonly (string | number)[];
  /** It is about the first object to be at this address, wherever that object is at the time. */
  follow?: Address;
  /** Follows instead the object that is at the address at the event with this number. */
  at?: number;
}

/** Searches a log, ours or Mono's. */
export async function grepLog(
  input: LogInput,
  options: GrepOptions,
  onMatch: (match: GrepMatch) => void,
): Promise<LogCondition> {
  const run = async (files: LogInput, follower?: Follower): Promise<LogCondition> => {
    const search = new Search(options, follower, onMatch);
    const { truncated, damaged, warnings } = await readEntries(files, search, options);
    return { truncated, damaged, warnings: [...warnings, ...search.warnings()] };
  };
  if (options.follow === undefined) {
    if (options.at !== undefined) throw new SgenError("BAD_ARGUMENT", "at needs an address to follow");
    return run(input);
  }
  const address = parseAddress(options.follow);
  return withRereadable(input, async (files) =>
    run(files, new Follower(await findOrigin(files, address, options.at, options))),
  );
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

  get done(): boolean {
    return this.follower?.dead ?? false;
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
    this.collections.hear(event);
    if (this.follower && !this.follower.hear(event)) return;
    for (const filter of this.filters) if (!filter.passes(event)) return;
    this.onMatch(matchOf(event, this.collections.current, this.types));
  }

  gap(): void {
    this.collections.gap();
  }

  warnings(): string[] {
    return this.filters.flatMap((filter) => filter.warnings?.() ?? []);
  }
}
