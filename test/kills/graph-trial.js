// One death in the middle of a scenario, and all that the survivor then checks.

import assert from "node:assert/strict";

import { replayLog } from "sgen-gc/tools";
import { PAGE_SIZE } from "../../dist/abi/geometry.js";
import { BUILDS } from "../support/builds.js";
import { Graph } from "./graph.js";
import { MODES, SCENARIOS } from "./scenarios.js";
import { clientOf, defineTypes, LEFT, OPTIONS, slotAt, SPARE } from "./types.js";
import { Victim } from "./victim.js";

const SMALL = { maxHeapSize: "8m", nurserySize: "128k", stopTimeout: 1000, attachable: false };

/** What a survivor may happen to do first, with or without a recovery before it. */
const FIRST_MOVES = [
  () => undefined,
  ({ heap }) => heap.verify(),
  ({ heap }) => heap.collect({ generation: 0 }),
  ({ m, graph }) => [m.alloc, m.allocMature, m.allocPinned].forEach((allocate) => allocate(graph.types.Wide)),
  ({ heap }) => heap.waitFor("cycle"),
  ({ heap, m, graph }) => (m.allocArray(graph.types.Bytes, 9000), heap.runFinalizers()),
  ({ heap, client }) =>
    heap.mutator.blocking(() => BUILDS.asserting.attachHeap(heap.share(), { client }).close()),
];

export const GRAPH_TRIALS = Object.entries(SCENARIOS).flatMap(([name, scenario]) =>
  Object.entries(MODES)
    .filter(([, mode]) => scenario.modes?.(mode) ?? true)
    .map(([modeName, mode]) => ({
      scenario: name,
      mode: modeName,
      after: scenario.after,
      run: (points, scratch) => trial(scenario, mode, points, scratch),
    })),
);

/** Victim `i` dies at `points[i]`. Returns the last victim, and a promise of the checks that have to wait. */
function trial(scenario, mode, points, scratch) {
  const [finalized, errors, chunks] = [[], [], []];
  const log = { sink: { sink: { write: (bytes) => chunks.push(bytes) } }, file: `${scratch}/log` }[mode.log];
  const client = clientOf(finalized, () => heap.mutator);
  const [params, debug] = [`workers=0,${mode.params}`, mode.debug];
  const onError = (error) => errors.push(error);

  const heap = BUILDS.asserting.createHeap({
    ...SMALL,
    ...OPTIONS,
    ...scenario.options,
    params,
    debug,
    log,
    client,
    onError,
  });
  const m = heap.mutator;
  const token = heap.share();
  const victims = points.map((point) => new Victim(point, token));
  const variant = points.reduce((sum, point) => sum + Math.max(0, point), 0);
  let liveObjects = 0;
  try {
    m.run(() => {
      const graph = new Graph(heap, mode);
      const survivor = { heap, m, graph, client };
      const prepared = scenario.prepare?.(survivor);
      const expected = graph.describe().lines;
      const before = holdingsOf(heap);

      m.blocking(() => {
        const scenarios = scenario.after ? [SCENARIOS[scenario.after], scenario] : [scenario];
        // The last victim attaches first, so that it is the one to recover from the other's death.
        const tasks = victims.map((victim, i) =>
          enlist(victim, scenarios[i], { token, graph, finalized, scratch, onError, prepared }),
        );
        let threadId = heap.threadId;
        victims.forEach((victim, i) => {
          victim.live(tasks[i]);
          victim.bury(heap, ++threadId);
        });
        graph.pointAtTheDead(variant % 3 !== 0);
      });
      if (points.at(-1) < 0)
        assert.ok(scenario.shows?.(heap.stats(), mode) ?? true, "the scenario misses its aim");

      assert.deepEqual(graph.describe().lines, expected);
      const spare = m.getRef(m.deref(graph.root), slotAt(SPARE));
      if (spare === 0) FIRST_MOVES[variant % FIRST_MOVES.length](survivor);
      heap.verify();
      assert.deepEqual(graph.describe().lines, expected);
      scenario.check?.(survivor, prepared);

      graph.pointAtTheDead(false);
      m.setRef(m.deref(graph.root), slotAt(SPARE), 0);
      if (spare !== 0) heap.collect();
      const young = graph.make("Node", m.alloc);
      m.setRef(m.deref(graph.root), slotAt(SPARE), young);
      m.setRef(young, LEFT, m.deref(graph.root));
      const written = graph.describe();
      heap.collect({ generation: 0 });
      heap.collect({ exhaustive: true });
      assert.deepEqual(graph.describe(), written);
      graph.checkTheDead(finalized, victims.length);

      let objects = 0;
      heap.walk({ object: (ref) => void (m.isFrozen(ref) || objects++) });
      assert.equal(objects, written.objects, "garbage is left");
      const after = holdingsOf(heap);
      if (after.otherPages > before.otherPages) after.otherPages -= scenario.leaves?.pages ?? 0;
      assert.deepEqual(after, before);
    });
    heap.collect({ exhaustive: true });
    heap.verify();
    heap.walk({ object: () => void liveObjects++ });
  } finally {
    heap.close();
  }
  assert.deepEqual(errors, []);
  return {
    victim: victims.at(-1),
    rest: log && checkLog(log.sink ? Buffer.concat(chunks) : log, liveObjects),
  };
}

/** Attaches a victim, unless that is its task, which this returns. */
function enlist(victim, scenario, { token, graph, finalized, scratch, onError, prepared }) {
  const { library } = victim;
  const client = clientOf(finalized, () => heap.mutator);
  const heap = scenario.attaches ? undefined : library.attachHeap(token, { client, onError });
  const { root, ranges } = graph;
  const context = {
    library,
    token,
    client,
    scratch,
    prepared,
    root,
    ranges,
    heap,
    m: heap?.mutator,
    types: heap && defineTypes(heap),
  };
  return () => {
    victim.begin();
    scenario.run(context);
  };
}

/** What a dead thread must not leave behind, besides objects. */
function holdingsOf(heap) {
  const { handles, threads, committedBytes, nursery, major, large, frozenBytes } = heap.stats();
  const otherBytes = committedBytes - nursery.size - major.blockBytes - large.usedBytes - frozenBytes;
  // A checked heap keeps freed pages out of use for a while.
  return { handles, threads, otherPages: heap.traits.checked ? 0 : otherBytes / PAGE_SIZE };
}

async function checkLog(log, expected) {
  const { violations, truncated, liveObjects } = await replayLog(log);
  assert.deepEqual(
    { violations: violations.slice(0, 2), truncated, liveObjects },
    { violations: [], truncated: false, liveObjects: expected },
  );
}
