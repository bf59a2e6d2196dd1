// Indexes generated lines of text by word, in a large map whose entries are added, updated and dropped.

const LINES = 200_000;
const WORDS_PER_LINE = 8;
const VOCABULARY: u32 = 100_000;
const USES_BEFORE_DROP = 10;

class Entry {
  uses: i32 = 0;
  constructor(public lastLine: string) {}
}

let state: u32 = 1;

function random(limit: u32): u32 {
  state = state * 1664525 + 1013904223;
  return (state >>> 8) % limit;
}

function makeLine(): string {
  const words: string[] = [];
  for (let i = 0; i < WORDS_PER_LINE; i++) words.push("Word-" + random(VOCABULARY).toString(36));
  return words.join(" ");
}

export function run(): i32 {
  const index = new Map<string, Entry>();
  let check = 0;
  for (let i = 0; i < LINES; i++) {
    const line = makeLine();
    const words = line.split(" ");
    for (let j = 0; j < words.length; j++) {
      const word = words[j].toLowerCase();
      if (!index.has(word)) index.set(word, new Entry(line));
      const entry = index.get(word);
      check += entry.lastLine.length;
      entry.lastLine = line;
      if (++entry.uses == USES_BEFORE_DROP) index.delete(word);
    }
  }
  return check + index.size;
}
