import { distance as editDistance } from "fastest-levenshtein";

const MIN_PART = 3;
/** Part of a name, such as "nursery", may be fewer edits from an unrelated one. Only a slip of one letter beats it. */
const PART_DISTANCE = 1.5;

/** The known name that `name` is part of, or that takes the fewest edits to reach from it, ignoring case. */
export function nearestName(name: string, known: Iterable<string>): string | undefined {
  // A bound on the work that an absurdly long name can cause.
  const wanted = name.slice(0, 100).toLowerCase();
  let best: string | undefined;
  let bestDistance = Infinity;
  for (const candidate of known) {
    const edits = editDistance(wanted, candidate.toLowerCase());
    const isPart = wanted.length >= MIN_PART && candidate.toLowerCase().includes(wanted);
    // Among names that it is part of, the shortest wins.
    const distance = isPart ? Math.min(edits, PART_DISTANCE + edits / 1000) : edits;
    if (distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  return best;
}
