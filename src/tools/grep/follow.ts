// Follows one object from its allocation to its death, in constant memory.
//
// The address may be one that the object had late in life, so the log is read once for each earlier move.

import { SgenError } from "../../platform/errors.js";
import { Ev, type EventSpec } from "../../protocol/events.js";
import type { LogEvent } from "../../protocol/read/types.js";
import { isAllocation } from "../common/event-fields.js";
import type { LogInfo, LogInput, ReadOptions } from "../input/input.js";
import { MONO_SPECS, perSpec, readEntries } from "./entries.js";
import { extentsOf, Range, type Extent } from "./extents.js";

/** What an event does to objects. */
interface Effect {
  /** The event is about any object that overlaps one of these. */
  readonly extents: readonly Extent[];
  /** The event puts an object at this extent. If the object moved, `from` is its old extent. */
  readonly to?: Extent;
  readonly from?: Extent;
  /** The event frees every object in this extent. */
  readonly frees?: Extent;
}

function effectOf(spec: EventSpec): Effect {
  const extents = extentsOf(spec);
  const [first, second] = extents;
  if (MONO_SPECS.includes(spec)) {
    if (spec.name === "copy") return { extents, from: first, to: second };
    if (spec.name.startsWith("alloc")) return { extents, to: first };
    return spec.name === "empty" || spec.name === "block_free" ? { extents: [], frees: first } : { extents };
  }
  if (spec === Ev.moved) return { extents, to: first, from: second };
  if (isAllocation(spec)) return { extents, to: first };
  return spec === Ev.nurserySwept || spec === Ev.majorSwept ? { extents: [], frees: first } : { extents };
}

/** Where an object is as of one event. */
interface Sighting {
  readonly number: number;
  readonly range: Range;
  /** The range that the object occupied before, if that event moved it. */
  readonly from?: Range;
}

/** Finds where an object first appears: the one at `address` at event `at`, or without `at` the first one there. */
export async function findOrigin(
  input: LogInput,
  address: bigint,
  at: number | undefined,
  options: ReadOptions,
): Promise<Sighting> {
  const { found, log } = await findArrival(input, new Range(address), at, options);
  if (!found) throw new SgenError("BAD_ARGUMENT", noObject(log, address, at));
  let sighting: Sighting = found;
  while (sighting.from) {
    const earlier = await findArrival(input, sighting.from, sighting.number - 1, options);
    if (!earlier.found) break;
    sighting = earlier.found;
  }
  return sighting;
}

function noObject({ format, header, isTail }: LogInfo, address: bigint, at: number | undefined): string {
  if (format === "sgen-gc" && header.level === "light") {
    return "This is a light log, which has no per-object events: following an object needs a full one";
  }
  const absence = `The log puts no object at 0x${address.toString(16)}${at === undefined ? "" : ` by event ${at}`}`;
  if (format === "mono") return `${absence}. A stock Mono logs few objects or none`;
  return isTail ? `${absence}. It may have come there in a rotated file that is gone` : absence;
}

/** The last event up to `limit` that puts an object in `place`; without a limit, the first. */
async function findArrival(
  input: LogInput,
  place: Range,
  limit: number | undefined,
  options: ReadOptions,
): Promise<{ found: Sighting | undefined; log: LogInfo }> {
  const effects = perSpec(effectOf);
  let found: Sighting | undefined;
  const listener = {
    done: false,
    event(event: LogEvent): void {
      const { extents, to, from } = effects(event.spec);
      // In a log that was begun late, an object first appears in the description of the heap.
      const arrival = event.spec === Ev.stateObject && !found ? extents[0] : to;
      if (event.number <= (limit ?? Infinity) && arrival?.overlaps(event, place)) {
        found = { number: event.number, range: arrival.of(event), from: from?.of(event) };
      }
      this.done = limit === undefined ? found !== undefined : event.number >= limit;
    },
  };
  const log = await readEntries(input, listener, options);
  return { found, log };
}

export class Follower {
  dead = false;
  private readonly effects = perSpec(effectOf);
  private place: Range;
  /** Events may still name the object by the address that it left, until that is swept. */
  private left: Range | undefined;

  constructor(private readonly origin: Sighting) {
    this.place = origin.range;
  }

  /** Whether the event is about the object. It must be given every event, to track the object's moves. */
  hear(event: LogEvent): boolean {
    if (this.dead || event.number < this.origin.number) return false;
    if (event.number === this.origin.number) return true;
    const { extents, to, from, frees } = this.effects(event.spec);
    if (to && from?.overlaps(event, this.place)) {
      this.left = this.place;
      this.place = to.of(event);
      return true;
    }
    const taken = to ?? frees;
    if (this.left && taken?.overlaps(event, this.left)) this.left = undefined;
    if (taken?.overlaps(event, this.place)) {
      this.dead = true;
      return taken === frees;
    }
    for (const extent of extents) {
      if (extent.overlaps(event, this.place) || (this.left && extent.overlaps(event, this.left))) return true;
    }
    return false;
  }
}
