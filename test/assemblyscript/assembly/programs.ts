// Each export returns a text that depends on everything it built. `checkpoint` lets the host collect.

declare function checkpoint(): void;

let state: u32 = 0;

export function seed(value: u32): void {
  state = value;
}

function random(limit: i32): i32 {
  state = state * 1664525 + 1013904223;
  return <i32>(state >>> 8) % limit;
}

class Item {
  next: Item | null = null;
  label: string;
  constructor(public rank: i32) {
    this.label = "#" + rank.toString();
  }
  toString(): string {
    const next = this.next;
    return next ? this.label + ">" + next.toString() : this.label;
  }
}

function items(count: i32): Item[] {
  const made: Item[] = [];
  for (let i = 0; i < count; i++) made.push(new Item(random(1000)));
  return made;
}

interface Shape {
  describe(): string;
}

class Leaf implements Shape {
  constructor(public item: Item) {}
  describe(): string {
    return this.item.toString();
  }
}

class Branch extends Leaf {
  weight: f64 = 0.5;
  children: Shape[] = [];
  parent: Branch | null = null;
  describe(): string {
    return `${super.describe()}(${this.children.map<string>((child) => child.describe()).join(" ")})`;
  }
}

class Box<T> {
  constructor(public value: T) {}
}

function grow(depth: i32, parent: Branch | null): Shape {
  if (depth == 0) return new Leaf(new Item(random(100)));
  const branch = new Branch(new Item(depth));
  branch.parent = parent;
  for (let i = 0; i < 2; i++) branch.children.push(grow(depth - 1, branch));
  return branch;
}

export function classes(): string {
  const tree = new Box(new Box<Shape>(grow(4, null)));
  const head = new Item(0);
  let tail = head;
  for (let i = 1; i < 20; i++) {
    checkpoint();
    tail.next = new Item(i);
    tail = tail.next as Item;
  }
  return `${tree.value.value.describe()} ${tree.value.value instanceof Branch} ${head}`;
}

export function arrays(): string {
  const all = items(30);
  const cut = all.splice(5, 10);
  checkpoint();
  const flat = [items(3), cut.slice(2), items(2)].flat();
  checkpoint();
  all.unshift(new Item(-1));
  all.shift().next = all.pop();
  all.fill(new Item(-2), 3, 6).copyWithin(0, 10, 13).reverse();
  const fixed = StaticArray.fromArray(items(5));
  checkpoint();
  fixed[2] = new Item(-3);
  const even = all.concat(flat).filter((item) => item.rank % 2 == 0);
  const linked = items(4).map<Item>((item) => {
    const first = new Item(item.rank + 1);
    first.next = item;
    return first;
  });
  return [all, cut, flat, even, linked, fixed.slice<Item[]>(1)].join("|");
}

export function strings(): string {
  let text = "";
  for (let i = 0; i < 25; i++) text += `Größe ${i}=${(<f64>i / 8).toString()};`;
  const parts = text.split(";").map<string>((part) => part.toUpperCase().padStart(16, "·"));
  checkpoint();
  const escaped = encodeURIComponent(parts.join("€"));
  return [
    decodeURIComponent(escaped).toLowerCase().replaceAll("=", " is about "),
    String.UTF8.decode(String.UTF8.encode(text)).slice(10, -10),
    "abc".split("").reverse().join("-").repeat(3),
    text.substring(3, 3),
    escaped,
  ].join("\n");
}

export function maps(): string {
  const byName = new Map<string, Item[]>();
  const byObject = new Map<Item, string>();
  for (let i = 0; i < 90; i++) {
    const key = "k" + random(40).toString();
    const item = new Item(i);
    if (!byName.has(key)) byName.set(key, []);
    byName.get(key).push(item);
    if (i % 3 == 0) byObject.set(item, key + "!");
    if (i % 7 == 0) byName.delete("k" + random(40).toString());
    if (i % 20 == 0) checkpoint();
  }
  const keys = byObject.keys();
  let found = "";
  for (let i = 0; i < keys.length; i++) found += byObject.get(keys[i]) + keys[i].label;
  return `${byName.keys()} ${byName.values()} ${found}`;
}

export function sets(): string {
  const words = new Set<string>();
  const objects = new Set<Item>();
  for (let i = 0; i < 60; i++) {
    words.add(random(50).toString(2));
    objects.add(new Item(i));
    if (i % 4 == 0) objects.delete(objects.values()[0]);
    if (i == 20) words.clear();
    if (i % 15 == 0) checkpoint();
  }
  return `${words.values()} ${objects.values()}`;
}

// A function may capture globals only, so these hold its state.
let captured = new Item(0);
const steps: ((item: Item) => Item)[] = [];

export function closures(): string {
  steps.push((item) => new Item(item.rank + captured.rank));
  steps.push((item) => {
    captured = new Item(item.rank % 13);
    checkpoint();
    item.next = captured;
    return item;
  });
  const box = new Box<(item: Item) => Item>(steps[0]);
  let item = new Item(1);
  for (let i = 0; i < 30; i++) item = box.value(steps[i % 2](item));
  return items(8).reduce<string>((text, each) => text + each.label, `${item} ${captured}`);
}

export function typedArrays(): string {
  const views: Float64Array[] = [];
  for (let length = 0; length < 3000; length = length * 2 + 1) {
    const numbers = new Float64Array(length + 2);
    for (let i = 0; i < numbers.length; i++) numbers[i] += <f64>random(100);
    views.push(numbers.subarray(length));
    checkpoint();
  }
  const bytes = Uint8Array.wrap(views[9].buffer).filter((byte) => byte > 64);
  const doubled = bytes.map((byte) => (byte << 1) + <u8>new Item(byte).label.length).sort();
  return `${views} ${doubled.slice(0, 50)} ${new DataView(views[11].buffer).getFloat64(16, true)}`;
}

let comparisons = 0;

export function sorting(): string {
  // Long enough to be merged through a buffer, while the comparator allocates and collects.
  const byLabel = items(70).sort((a, b) => {
    if (++comparisons % 5 == 0) checkpoint();
    return (a.label + " ").localeCompare(b.label);
  });
  const few = items(3).sort((a, b) => new Item(a.rank).rank - b.rank);
  const labels = items(60).map<string>((item) => item.label);
  return `${byLabel} ${few} ${labels.sort()}`;
}

// The compiler puts these, and the parts of each template literal, in static data.
const registry: Item[] = [];
const names = ["a", "b", "c"];
const slots: StaticArray<string> = ["x", "y"];

export function statics(): string {
  for (let i = 0; i < 24; i++) {
    registry.push(new Item(i));
    names[i % 3] = names[i % 3] + i.toString();
    slots[i % 2] = i.toString(2);
    if (i % 5 == 0) checkpoint();
  }
  return `${registry} ${names} ${slots}`;
}

/** More stores into old objects between two allocations than the barrier's list or a visit's buffer holds. */
export function manyStores(): string {
  const boxes = new Array<Box<Item | null>>(600);
  for (let i = 0; i < boxes.length; i++) boxes[i] = new Box<Item | null>(null);
  let text = "";
  for (let target = 0; target < boxes.length; target += 85) {
    checkpoint();
    storeInAll(boxes, new Item(target), target);
    text += target.toString();
    text += (boxes[target].value as Item).label;
  }
  return text;
}

function storeInAll(boxes: Box<Item | null>[], item: Item, keeper: i32): void {
  for (let i = 0; i < boxes.length; i++) boxes[i].value = item;
  for (let i = 0; i < boxes.length; i++) if (i != keeper) boxes[i].value = null;
}

@unmanaged
class Cell {
  constructor(
    public value: i32,
    public next: Cell | null,
  ) {}
}

export function unmanaged(): string {
  let list: Cell | null = null;
  let block = heap.alloc(4);
  for (let i = 0; i < 4000; i++) {
    list = new Cell(random(1000), list);
    block = heap.realloc(block, (i + 1) * 4);
    store<i32>(block + i * 4, i);
    if (i % 3 == 0) heap.free(changetype<usize>(new Cell(0, null)));
    if (i % 1000 == 0) checkpoint();
  }
  let sum = 0;
  for (let i = 0; i < 4000; i++) {
    const cell = list as Cell;
    list = cell.next;
    sum += cell.value * load<i32>(block + i * 4);
    heap.free(changetype<usize>(cell));
  }
  heap.free(block);
  return sum.toString();
}

const staticHolder: StaticArray<string> = ["unset"];

/** The stock runtime needs no `__link` for a store into an object that only the stack holds. */
export function rawStores(): string {
  const holder = new Item(0);
  const elements = new Array<Item | null>(1);
  let text = "";
  for (let i = 1; i < 10; i++) {
    checkpoint();
    storeRaw(changetype<usize>(holder) + offsetof<Item>("next"), i);
    storeRaw(elements.dataStart, -i);
    store<string>(changetype<usize>(staticHolder), (i * 1000).toString());
    checkpoint();
    text += `${holder} ${elements} ${staticHolder};`;
  }
  return text;
}

function storeRaw(address: usize, rank: i32): void {
  store<Item>(address, new Item(rank));
}
