// The JSON document that the library benchmarks read: an array of orders.

export function makeOrders(count: i32): string {
  const orders = new Array<string>();
  for (let i = 0; i < count; i++) {
    const lines = new Array<string>();
    for (let j = 0; j <= i % 4; j++) {
      lines.push(`{"sku":"item-${(i * 31 + j) % 997}","quantity":${j + 1},"price":${(i % 90) + j}.5}`);
    }
    const customer = `{"name":"Customer ${i}","email":"c${i}@example.com","city":"Town \\"${i % 50}\\""}`;
    const tags = `["tag-${i % 7}","tag-${i % 11}"]`;
    orders.push(`{"id":${i},"paid":${i % 3 == 0},"customer":${customer},"tags":${tags},"lines":[${lines.join(",")}]}`);
  }
  return `[${orders.join(",")}]`;
}
