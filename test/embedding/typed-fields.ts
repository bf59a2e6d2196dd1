// This is only type-checked. Each line that must be refused says so.

import { createHeap, type Ref } from "sgen-gc";

const heap = createHeap();
const m = heap.mutator;
const Node = heap.defineType({
  name: "Node",
  fields: { next: { ref: "Node" }, any: "ref", id: "i64", weight: "f64", boxed: "value" },
  finalize: (node) => void (node satisfies Ref<"Node">),
});
const Nodes = heap.defineArrayType({
  name: "Nodes",
  fields: { used: "i32" },
  elements: { at: { weak: "Node" } },
});

const [node, nodes] = [m.alloc(Node), m.allocArray(Nodes, 1)];
Node.set.next(node, Nodes.get.at(nodes, 0));
Node.set.next(node, m.deref(m.createHandle(m.getRoot(m.push(node)))));
Node.set.next(node, m.cast(Node.get.any(node), Node));
Node.set.any(node, nodes);
Node.set.id(node, Node.get.id(node) + 1n);
Node.set.boxed(node, node, 0xfffc0000);
Nodes.set.used(nodes, Node.get.weight(node) + Nodes.offsets.at);
const unknown = Node.get.any(node);
if (m.is(unknown, Node)) Node.get.next(unknown);
m.setRoot(m.push(0), node);

// @ts-expect-error -- the holder has another type
Node.get.next(nodes);
// @ts-expect-error -- the target has another type
Node.set.next(node, nodes);
// @ts-expect-error -- nothing says what this refers to
Node.get.next(unknown);
// @ts-expect-error -- there is no such field
Node.get.previous(node);
// @ts-expect-error -- it takes a bigint
Node.set.id(node, 1);
// @ts-expect-error -- an element needs its index
Nodes.get.at(nodes);
// @ts-expect-error -- the root holds a Node
m.setRoot(m.push(node), nodes);
// @ts-expect-error -- there is no such kind
heap.defineType({ name: "Bad", fields: { x: "int" } });

// A type that is declared by offsets gives Refs of no particular type.
const Pair = heap.defineType({ name: "Pair", size: 8, refs: [0, 4] });
let pair = m.alloc(Pair);
pair = m.getRef(pair, 0);
m.setRoot(m.push(pair), node);
