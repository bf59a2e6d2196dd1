// Pointer spilling. The collector cannot see Wasm's locals or its value stack. So around each call that may collect,
// the caller stores what it still needs from them below the C stack pointer, and lowers that for the call. Nothing
// moves, so nothing is loaded again.
//
// Binaryen's own pass does this around every call, in a frame that keeps stale words, and only for 32-bit values,
// which misses a pointer in a 64-bit cell or a NaN box.

import type binaryen from "binaryen";
import { CallGraph } from "../call-graph.js";
import type { Editor } from "../editor.js";
import { UnknownInstruction, findCallSites } from "./liveness.js";
import type { CallSite, Classify } from "./liveness.js";

type Ref = binaryen.ExpressionRef;

const STACK_ALIGNMENT = 16;
const WORD = 4;

export function spillPointers(editor: Editor, stackPointer: string): void {
  // A WASI call neither collects nor calls back.
  const { collecting } = new CallGraph(editor, ({ module }) => Boolean(module?.startsWith("wasi_")));
  const functions = editor.functions();
  const imported = new Set(functions.filter(({ body }) => !body).map(({ name }) => name));
  const classify: Classify = (kind, { target }) => {
    if (kind === "CallIndirect") return "collects";
    if (!collecting.has(target as string)) return "harmless";
    return imported.has(target as string) ? "collects outside" : "collects";
  };

  for (const { name, body } of functions) {
    if (!body || !collecting.has(name)) continue;
    try {
      new Spiller(editor, name, stackPointer).rewrite(findCallSites(editor, body, classify));
    } catch (error) {
      if (!(error instanceof UnknownInstruction)) throw error;
      throw new Error(
        `Cannot spill the pointers of ${name}: it uses exceptions, multiple values or reference types`,
        {
          cause: error,
        },
      );
    }
  }
}

/** Rewrites one function. */
class Spiller {
  private readonly types: binaryen.Type[];
  /** By type, a local for a value that only waits while spilling code runs. */
  private readonly scratch = new Map<binaryen.Type, number>();
  /** The local that holds the lowered stack pointer, which an engine would otherwise load again for each store. */
  private frame: number | undefined;
  /** By waiting operand, the local that gets a copy of it. */
  private readonly copies = new Map<Ref, number>();
  private readonly stores: ReadonlyMap<
    binaryen.Type,
    readonly [size: number, binaryen.Module["i32"]["store"]]
  >;

  constructor(
    private readonly editor: Editor,
    private readonly name: string,
    private readonly stackPointer: string,
  ) {
    const { binaryen, module } = editor;
    const { params, vars } = binaryen.getFunctionInfo(module.getFunction(name));
    this.types = [...binaryen.expandType(params), ...vars];
    this.stores = new Map([
      [binaryen.i32, [4, module.i32.store]],
      [binaryen.f32, [4, module.f32.store]],
      [binaryen.i64, [8, module.i64.store]],
      [binaryen.f64, [8, module.f64.store]],
      [binaryen.v128, [16, module.v128.store]],
    ]);
  }

  rewrite(sites: readonly CallSite[]): void {
    const { editor, copies } = this;
    const spills = new Map(sites.map((site) => [site.call, this.localsToSpill(site)]));
    // The walk goes on into what it is given, and there meets the original again.
    const done = new Set<Ref>();
    const finishers: (() => void)[] = [];
    editor.rewrite(this.name, (_, expression) => {
      const ref = expression.valueOf();
      const [locals = [], copy] = [spills.get(ref), copies.get(ref)];
      if (done.has(ref) || (locals.length === 0 && copy === undefined)) return undefined;
      done.add(ref);
      const result = locals.length > 0 ? this.spillAround(ref, locals, finishers) : ref;
      return copy === undefined ? result : editor.module.local.tee(copy, result, this.types[copy]);
    });
    for (const finish of finishers) finish();
  }

  private localsToSpill({ call, locals, operands }: CallSite): number[] {
    const { editor, copies } = this;
    const { binaryen } = editor;
    // A tail call, or one that is never reached, has nothing after it.
    if (binaryen.getExpressionType(call) === binaryen.unreachable) return [];
    const indices = new Set(
      [...locals.toString(2)].reverse().flatMap((bit, index) => (bit === "1" ? [index] : [])),
    );
    for (const operand of operands) {
      const type = binaryen.getExpressionType(operand);
      if (!this.stores.has(type) || editor.kindOf(operand) === "Const") continue;
      if (!copies.has(operand)) copies.set(operand, this.addLocal(type));
      indices.add(copies.get(operand) as number);
    }
    return [...indices];
  }

  private spillAround(call: Ref, locals: readonly number[], finishers: (() => void)[]): Ref {
    const { editor, stackPointer } = this;
    const { binaryen, module } = editor;
    const { i32 } = binaryen;
    const frame = (this.frame ??= this.addLocal(i32));
    const top = (): Ref => module.local.get(frame, i32);
    const stores: Ref[] = [];
    let size = 0;
    const spillValue = (type: binaryen.Type, value: Ref): void => {
      const store = this.stores.get(type);
      if (!store) throw new UnknownInstruction();
      stores.push(store[1](size, WORD, top(), value));
      size += store[0];
    };
    for (const local of locals) spillValue(this.types[local], module.local.get(local, this.types[local]));
    // A stale word in the padding could keep garbage alive for as long as the call lasts.
    if (size % (2 * WORD) !== 0) spillValue(i32, module.i32.const(0));
    if (size % STACK_ALIGNMENT !== 0) spillValue(binaryen.f64, module.f64.const(0));
    const lowered = module.i32.sub(module.global.get(stackPointer, i32), module.i32.const(size));
    const spill = module.block(null, [
      module.global.set(stackPointer, module.local.tee(frame, lowered, i32)),
      ...stores,
    ]);
    const restore = module.global.set(stackPointer, module.i32.add(top(), module.i32.const(size)));

    // Operands may write locals and make calls of their own, so the spill comes after the last of them.
    const hasOperands = editor.childrenOf(call).length > 0;
    if (hasOperands)
      finishers.push(() => editor.replaceLastChild(call, (last) => this.followedBy(last, spill)));
    return this.followedBy(hasOperands ? call : module.block(null, [spill, call], binaryen.auto), restore);
  }

  /** An expression with the value of `first`, that runs `second` before it gives that value. */
  private followedBy(first: Ref, second: Ref): Ref {
    const { scratch } = this;
    const { binaryen, module } = this.editor;
    const type = binaryen.getExpressionType(first);
    if (type === binaryen.none) return module.block(null, [first, second]);
    if (!scratch.has(type)) scratch.set(type, this.addLocal(type));
    const local = scratch.get(type) as number;
    return module.block(null, [module.local.set(local, first), second, module.local.get(local, type)], type);
  }

  private addLocal(type: binaryen.Type): number {
    this.types.push(type);
    return this.editor.addLocal(this.name, type);
  }
}
