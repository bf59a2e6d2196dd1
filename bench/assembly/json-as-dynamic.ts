// Parses a document into json-as's untyped values, changes each order, and writes it out again.

import { JSON } from "json-as";
import { makeOrders } from "./orders";

const ORDERS = 2000;
const ROUNDS = 100;

/** Gives each order a `contact`, which is its customer's name and address. */
export function addContacts(text: string): string {
  const orders = JSON.parse<JSON.Obj[]>(text);
  for (let i = 0; i < orders.length; i++) {
    const customer = orders[i].getAs<JSON.Obj>("customer");
    orders[i].set("contact", `${customer.getAs<string>("name")} <${customer.getAs<string>("email")}>`);
  }
  return JSON.stringify(orders);
}

export function run(): i32 {
  const text = makeOrders(ORDERS);
  let length = 0;
  for (let i = 0; i < ROUNDS; i++) length += addContacts(text).length;
  return length;
}
