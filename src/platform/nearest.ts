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

/** Whether two names differ by no more than letter case and one edit. */
export function isSlipOf(name: string, known: string): boolean {
  return (
    Math.abs(name.length - known.length) <= 1 && editDistance(name.toLowerCase(), known.toLowerCase()) <= 1
  );
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const next = [i];
    for (let j = 1; j <= b.length; j++) {
      next[j] = Math.min(row[j] + 1, next[j - 1] + 1, row[j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1));
    }
    row = next;
  }
  return row[b.length];
}
