// What the tests of bindings add to asinit's own program.

class Entry {
  name: string = "";
  count: i32 = 0;
}

class Counter {
  total: i32 = 0;
  constructor(public what: string) {}
}

export const prefix = "no. " + (1).toString();

export function label(entries: Entry[], start: string): string[] {
  const lines = new Array<string>();
  for (let i = 0; i < entries.length; i++) lines.push(`${start} ${entries[i].name}=${entries[i].count}`);
  return lines;
}

export function newCounter(what: string): Counter {
  return new Counter(what);
}

export function count(counter: Counter): string {
  return `${++counter.total} ${counter.what}`;
}

export function encode(text: string): ArrayBuffer {
  return String.UTF8.encode(text);
}

export function fail(): void {
  throw new Error("on purpose");
}
