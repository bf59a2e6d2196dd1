// What grew between two snapshots, and what holds it.
//
// Objects move, so they cannot be matched one by one. Paths can. The two heaps are walked together from their roots,
// with all of a collection's members taken as one step, and the walk follows the growth down until it reaches the
// collection that has gained members.

import { checkArgument } from "../common/arguments.js";
import { HolderTree, type Member } from "./holders.js";
import { Snapshot } from "./parse.js";
import { NAMED_ROOTS } from "./sources.js";

/** A path is followed if it has at least this share of the growth of the path above it. */
const SIGNIFICANT_SHARE = 0.05;
/** Named members are a map's entries, and not an object's fields, once there are this many names. */
const MANY_NAMES = 64;
const MAX_DEPTH = 64;
const EXAMPLE_STEPS = 2;
const ANY_MEMBER = "[*]";

export interface Growth {
  /** Such as `app.auditTrail`. `[*]` stands for every member of a collection. */
  readonly path: string;
  /** The handle's name, or the kind of root, at which the path begins. */
  readonly root: string;
  /** The growth of all that the path holds. */
  readonly bytes: number;
  /** If it is a collection that has gained members: how many of them are objects, before and after. */
  readonly members?: { readonly before: number; readonly after: number };
  /** The path to one object that it holds, such as `app.auditTrail[998].note`. */
  readonly example: string;
}

export interface SnapshotDiff {
  readonly bytes: { readonly before: number; readonly after: number };
  /** The paths that have grown, with the most bytes first. */
  readonly paths: readonly Growth[];
  /** The change for each type that has one, with the most growth first. */
  readonly types: readonly { readonly name: string; readonly objects: number; readonly bytes: number }[];
}

/** One value for each of the two snapshots. */
type Pair<T> = readonly [before: T, after: T];

/** All the objects that one path leads to. */
interface Branch {
  readonly root: string;
  readonly rootClass: string;
  readonly steps: readonly string[];
  /** The types along the path. A step that comes again into the same type is a recursive structure. */
  readonly classes: readonly string[];
  readonly nodes: Pair<number[]>;
}

/** Compares two `.heapsnapshot` files of the same program. */
export async function diffSnapshots(before: string, after: string): Promise<SnapshotDiff> {
  for (const path of [before, after])
    checkArgument(typeof path === "string", "A snapshot is given by its path", path);
  const trees = [
    new HolderTree(await Snapshot.read(before)),
    new HolderTree(await Snapshot.read(after)),
  ] as const;
  return {
    bytes: { before: trees[0].bytes[0] ?? 0, after: trees[1].bytes[0] ?? 0 },
    paths: new GrowthSearch(trees).run().sort((a, b) => b.bytes - a.bytes),
    types: changesByType(trees),
  };
}

class GrowthSearch {
  constructor(private readonly trees: Pair<HolderTree>) {}

  run(): Growth[] {
    const roots = new Map<string, Branch>();
    this.trees.forEach((tree, side) => {
      for (const group of tree.groups) {
        const groupName = tree.snapshot.classOf(group);
        for (const { node, label } of tree.members(group)) {
          const [root, rootClass] = [
            groupName === NAMED_ROOTS ? String(label) : groupName,
            tree.snapshot.classOf(node),
          ];
          const key = JSON.stringify([root, rootClass]);
          const branch = roots.get(key) ?? { root, rootClass, steps: [], classes: [], nodes: [[], []] };
          roots.set(key, branch);
          branch.nodes[side].push(node);
        }
      }
    });
    return this.significant([...roots.values()]).flatMap((branch) =>
      hasGainedMembers(branch) ? this.describe(branch, branch) : this.follow(branch),
    );
  }

  private follow(branch: Branch): Growth[] {
    const children =
      branch.steps.length < MAX_DEPTH ? this.significant(this.childrenOf(branch), this.growthOf(branch)) : [];
    const gained = children.find(
      (child) => child.steps.at(-1)?.startsWith(ANY_MEMBER) && hasGainedMembers(child),
    );
    if (children.length === 0 || children.some(isRecursive)) return [this.describe(branch)];
    // A collection that has gained members is the answer, unless its growth is mostly in members becoming larger.
    if (gained && this.explainsGrowth(gained)) return [this.describe(branch, gained)];
    return children.flatMap((child) =>
      child.nodes[0].length === 0 ? this.describe(child) : this.follow(child),
    );
  }

  /** Whether the new members, taken at the average member's size, account for at least half of the growth. */
  private explainsGrowth(members: Branch): boolean {
    const [before, after] = members.nodes;
    return (
      ((after.length - before.length) * this.bytesOf(members, 1)) / after.length >= this.growthOf(members) / 2
    );
  }

  private childrenOf({ root, rootClass, steps, classes, nodes }: Branch): Branch[] {
    const names = new Set<string>();
    this.eachMember(
      nodes,
      ({ label }) => typeof label === "string" && names.size < MANY_NAMES && names.add(stepOf(label, true)),
    );
    const children = new Map<string, Branch>();
    this.eachMember(nodes, ({ node, label }, side) => {
      const step = typeof label === "number" || names.size >= MANY_NAMES ? ANY_MEMBER : stepOf(label, true);
      let child = children.get(step);
      if (!child) {
        const type = this.trees[side].snapshot.classOf(node);
        child = { root, rootClass, steps: [...steps, step], classes: [...classes, type], nodes: [[], []] };
        children.set(step, child);
      }
      child.nodes[side].push(node);
    });
    return [...children.values()];
  }

  private eachMember(nodes: Pair<number[]>, visit: (member: Member, side: number) => unknown): void {
    this.trees.forEach((tree, side) => {
      for (const node of nodes[side]) for (const member of tree.members(node)) visit(member, side);
    });
  }

  /** Returns the branches whose growth is a significant share of `total`, which by default is their combined growth. */
  private significant(branches: readonly Branch[], total?: number): Branch[] {
    const growths = branches.map((branch) => Math.max(this.growthOf(branch), 0));
    const least = SIGNIFICANT_SHARE * (total ?? growths.reduce((sum, growth) => sum + growth, 0));
    return branches.filter((_, i) => growths[i] > 0 && growths[i] >= least);
  }

  private growthOf(branch: Branch): number {
    return this.bytesOf(branch, 1) - this.bytesOf(branch, 0);
  }

  private bytesOf({ nodes }: Branch, side: number): number {
    return nodes[side].reduce((sum, node) => sum + this.trees[side].bytes[node], 0);
  }

  private describe(branch: Branch, members?: Branch): Growth {
    const tree = this.trees[1];
    let example = (members ?? branch).nodes[1].at(-1) ?? 0;
    for (let step = 0; step < EXAMPLE_STEPS; step++) {
      const holder = example;
      for (const { node } of tree.members(holder))
        if (example === holder || tree.bytes[node] >= tree.bytes[example]) example = node;
    }
    const exampleSteps = tree
      .pathTo(example)
      .slice(1)
      .map(({ label }) => stepOf(label, false));
    return {
      path: pathText(branch.rootClass, branch.steps),
      root: branch.root,
      bytes: this.growthOf(branch),
      ...(members && { members: { before: members.nodes[0].length, after: members.nodes[1].length } }),
      example: pathText(branch.rootClass, exampleSteps),
    };
  }
}

function hasGainedMembers({ nodes: [before, after] }: Branch): boolean {
  return after.length > before.length;
}

/** Whether the last step has been taken before, into the same type. Steps through collections do not count. */
function isRecursive({ steps, classes }: Branch): boolean {
  const last = steps.length - 1;
  return (
    !steps[last].startsWith(ANY_MEMBER) &&
    steps.some((step, i) => i < last && step === steps[last] && classes[i] === classes[last])
  );
}

/** One step as JavaScript would write it. A slot that no client has named keeps its offset, as in `+8` or `[3]+4`. */
function stepOf(label: string | number, hidesIndex: boolean): string {
  if (typeof label === "number") return `[${label}]`;
  if (/^(\[\d+\])?\+\d+$/.test(label)) return hidesIndex ? label.replace(/^\[\d+\]/, ANY_MEMBER) : label;
  return /^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u.test(label) ? `.${label}` : `[${JSON.stringify(label)}]`;
}

/** A path begins with its first property's name, or else with the type of its root. */
function pathText(rootClass: string, steps: readonly string[]): string {
  const text = steps.join("");
  return text.startsWith(".") ? text.slice(1) : rootClass + text;
}

function changesByType(trees: Pair<HolderTree>): SnapshotDiff["types"] {
  const changes = new Map<string, { name: string; objects: number; bytes: number }>();
  trees.forEach(({ snapshot }, side) => {
    const sign = side === 0 ? -1 : 1;
    for (let node = 0; node < snapshot.nodeCount; node++) {
      if (snapshot.kindOf(node) === "synthetic") continue;
      const name = snapshot.classOf(node);
      const change = changes.get(name) ?? { name, objects: 0, bytes: 0 };
      changes.set(name, change);
      change.objects += sign;
      change.bytes += sign * snapshot.sizeOf(node);
    }
  });
  return [...changes.values()]
    .filter(({ objects, bytes }) => objects !== 0 || bytes !== 0)
    .sort((a, b) => b.bytes - a.bytes);
}
