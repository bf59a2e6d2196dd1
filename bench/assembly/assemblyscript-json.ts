// Parses a document into assemblyscript-json's tree of values, and writes it out again.

import { JSON } from "assemblyscript-json/assembly";
import { makeOrders } from "./orders";

const ORDERS = 2000;
const ROUNDS = 20;

export function throughTree(text: string): string {
  return JSON.parse(text).stringify();
}

export function run(): i32 {
  const text = makeOrders(ORDERS);
  let same = 0;
  for (let i = 0; i < ROUNDS; i++) same += i32(throughTree(text) == text);
  return same;
}
