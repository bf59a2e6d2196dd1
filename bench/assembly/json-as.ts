// Parses a document into classes with json-as, and writes it out again.

import { JSON } from "json-as";
import { makeOrders } from "./orders";

const ORDERS = 2000;
const ROUNDS = 150;

@json
class Customer {
  name: string = "";
  email: string = "";
  city: string = "";
}

@json
class Line {
  sku: string = "";
  quantity: i32 = 0;
  price: f64 = 0;
}

@json
class Order {
  id: i32 = 0;
  paid: bool = false;
  customer: Customer = new Customer();
  tags: string[] = [];
  lines: Line[] = [];
}

export function throughClasses(text: string): string {
  return JSON.stringify(JSON.parse<Order[]>(text));
}

export function run(): i32 {
  const text = makeOrders(ORDERS);
  let same = 0;
  for (let i = 0; i < ROUNDS; i++) same += i32(throughClasses(text) == text);
  return same;
}
