import { writeGraphFile } from "../snapshot/snapshot.js";
import { ObjectGraph } from "../snapshot/graph.js";
import { addBatch } from "../snapshot/sources.js";
import { findHeap } from "./find.js";
import { Session } from "./session.js";

/** The process only walks its heap. Finding what is reachable, and writing it out, is done here. Resolves to the warnings. */
export async function snapshotAttached(
  pid: number,
  { output, heap, force }: { output: string; heap?: string; force?: boolean },
): Promise<string[]> {
  const warnings: string[] = [];
  await writeGraphFile(output, force, async () => {
    const found = await findHeap(pid, heap);
    const graph = new ObjectGraph();
    await Session.run(
      pid,
      "snapshot",
      {},
      { endpoints: [found.naming], onData: (batch) => addBatch(graph, batch) },
    );
    warnings.push(...found.warnings);
    return graph;
  });
  return warnings;
}
