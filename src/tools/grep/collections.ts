// Finds the collection that an event lies in. A collection is named by generation and logged index, as in `minor:3`.

import { SgenError, show } from "../../platform/errors.js";
import { Ev } from "../../protocol/events.js";
import type { LogEvent } from "../../protocol/read/types.js";
import { generationName } from "../common/event-fields.js";
import type { LogInput, ReadOptions } from "../input/input.js";
import { fieldIndex, perSpec, readEntries } from "./entries.js";
import type { Filter } from "./filters.js";

/** A name, or a number: collections count from 1 in the order in which they end, as in every other tool. */
export type CollectionId = string | number;

export function parseCollection(id: CollectionId): CollectionId {
  const text = String(id);
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  if (/^(minor|major):(0|[1-9]\d*)$/.test(text)) return text;
  throw new SgenError("BAD_ARGUMENT", `A collection is minor:N, major:N or a count from 1, not ${show(id)}`);
}

/** Knows which collections are under way: a minor, a major, or a minor inside a concurrent major. */
export class Collections {
  private readonly open: { minor?: string; major?: string } = {};
  private ending: "minor" | "major" | undefined;
  private readonly roles = perSpec(({ name }) => /^(?:gc-|collection_)(begin|end)$/.exec(name)?.[1] ?? "");
  /** The names that a filter asks for, until they begin. */
  private readonly unseen = new Set<CollectionId>();

  /** The innermost collection that is under way. */
  get current(): string | undefined {
    return this.open.minor ?? this.open.major;
  }

  /** Must be given every event. Returns the collection that the event ends, if any; the event still counts as part of it. */
  hear({ spec, values }: LogEvent): string | undefined {
    if (this.ending) this.ending = this.open[this.ending] = undefined;
    if (spec === Ev.recovery) this.gap();
    const role = this.roles(spec);
    if (role === "") return undefined;
    const generation = generationName(values[fieldIndex(spec, "generation")]);
    const name = `${generation}:${values[fieldIndex(spec, "index")]}`;
    if (role === "end") {
      this.ending = generation;
      return this.open[generation] ?? name;
    }
    this.open[generation] = name;
    this.unseen.delete(name);
    return undefined;
  }

  gap(): void {
    this.open.minor = this.open.major = undefined;
  }

  /** A name that is still a number is one that `nameCollections` did not find in the log. */
  filter(wanted: readonly CollectionId[]): Filter {
    for (const id of wanted) this.unseen.add(id);
    const isWanted = (name?: string): boolean => name !== undefined && wanted.includes(name);
    return {
      passes: () => isWanted(this.open.minor) || isWanted(this.open.major),
      warnings: () => [...this.unseen].map((id) => `The log has no collection ${id}`),
    };
  }
}

/** Replaces numbers by names. This needs its own pass, because a concurrent major is numbered when it ends. */
export async function nameCollections(
  input: LogInput,
  ids: readonly CollectionId[],
  options: ReadOptions,
): Promise<CollectionId[]> {
  const named = [...ids];
  if (!named.some(isNumber)) return named;
  const collections = new Collections();
  let ended = 0;
  const listener = {
    done: false,
    event(event: LogEvent): void {
      const name = collections.hear(event);
      if (name === undefined) return;
      ended++;
      named.forEach((id, i) => id === ended && (named[i] = name));
      this.done = !named.some(isNumber);
    },
    gap: () => collections.gap(),
  };
  await readEntries(input, listener, options);
  return named;
}

export function isNumber(id: CollectionId): boolean {
  return typeof id === "number";
}
