import { attachHeap } from "sgen-gc";
import { openStore } from "sgen-gc/objects";
import { work } from "./work.js";

onmessage = ({ data: token }) => {
  const heap = attachHeap(token);
  const store = openStore(heap);
  store.use("shared", ({ replies }) => replies.put("ready"));
  store.use("shared", ({ starts }) => starts.take());
  work(store);
  store.use("shared", ({ replies }) => replies.put("done"));
  heap.close();
};
