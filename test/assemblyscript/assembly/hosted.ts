// A program for its host to poke at.

import { Twin as OtherTwin } from "./twin";

declare function callBack(): void;

class Link {
  constructor(public next: Link | null) {}
}

class Twin {
  value: i32 = 1;
}

export const greeting = "made " + (6 * 7).toString();
export let chain: Link | null = null;
let kept: Twin[] = new Array<Twin>();
let otherTwin: OtherTwin | null = null;

export function extend(count: i32): void {
  for (let i = 0; i < count; i++) chain = new Link(chain);
}

export function drop(): void {
  chain = null;
}

export function newLink(): Link {
  return new Link(new Link(null));
}

export function lengthOf(link: Link | null): i32 {
  let length = 0;
  while (link) {
    link = link.next;
    length++;
  }
  return length;
}

export function churn(count: i32): void {
  for (let i = 0; i < count; i++) newLink();
}

export function makeTwins(): void {
  kept = [new Twin()];
  otherTwin = new OtherTwin();
  assert(kept[0].value + (otherTwin as OtherTwin).value == 3);
}

export function shout(text: string): string {
  return text.toUpperCase() + "!";
}

export function holdAcrossCall(): i32 {
  const link = newLink();
  callBack();
  churn(10);
  return lengthOf(link);
}

export function fail(trap: bool): i32 {
  const link = newLink();
  if (trap) unreachable();
  throw new Error("failed with " + lengthOf(link).toString());
}

export function recurse(link: Link | null): i32 {
  return recurse(new Link(link)) + 1;
}

/** Fills the JS stack long before the shadow stack, of which it takes one frame in all. */
export function descend(): i32 {
  const link = newLink();
  return allocateAtEachLevel(0) + lengthOf(link);
}

function allocateAtEachLevel(depth: i32): i32 {
  extend(1);
  if (depth % 100 == 0) chain = null;
  return allocateAtEachLevel(depth + 1) ^ depth;
}

export function allocate(size: usize): usize {
  return heap.alloc(size);
}

export function free(ptr: usize): void {
  heap.free(ptr);
}

export function useHost(): bool {
  console.log("100%d " + greeting);
  trace("traced", 2, 1.5, 2);
  return Date.now() > 0 && performance.now() > 0 && Math.random() < 1;
}
