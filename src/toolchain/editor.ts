// Walks and edits the functions of a Binaryen module.

import type binaryen from "binaryen";

/** The caller's own copy of Binaryen: an expression is an address in that copy's memory. */
export type Binaryen = typeof binaryen;

/** Binaryen's wrapper of an expression, which its declarations lack. Assigning to a field edits the expression. */
export interface Expression {
  readonly [field: string]: unknown;
  valueOf(): binaryen.ExpressionRef;
}

/**
 * For each kind of expression that a compiler emits for linear memory, the fields that hold its children, in the
 * order in which they are evaluated.
 */
const CHILD_FIELDS: Readonly<Record<string, readonly string[]>> = {
  AtomicCmpxchg: ["ptr", "expected", "replacement"],
  AtomicFence: [],
  AtomicNotify: ["ptr", "notifyCount"],
  AtomicRMW: ["ptr", "value"],
  AtomicWait: ["ptr", "expected", "timeout"],
  Binary: ["left", "right"],
  Block: ["children"],
  Break: ["value", "condition"],
  Call: ["operands"],
  CallIndirect: ["operands", "target"],
  Const: [],
  DataDrop: [],
  Drop: ["value"],
  GlobalGet: [],
  GlobalSet: ["value"],
  If: ["condition", "ifTrue", "ifFalse"],
  Load: ["ptr"],
  LocalGet: [],
  LocalSet: ["value"],
  Loop: ["body"],
  MemoryCopy: ["dest", "source", "size"],
  MemoryFill: ["dest", "value", "size"],
  MemoryGrow: ["delta"],
  MemoryInit: ["dest", "offset", "size"],
  MemorySize: [],
  Nop: [],
  Return: ["value"],
  Select: ["ifTrue", "ifFalse", "condition"],
  SIMDExtract: ["vec"],
  SIMDLoad: ["ptr"],
  SIMDLoadStoreLane: ["ptr", "vec"],
  SIMDReplace: ["vec", "value"],
  SIMDShift: ["vec", "shift"],
  SIMDShuffle: ["left", "right"],
  SIMDTernary: ["a", "b", "c"],
  Store: ["ptr", "value"],
  Switch: ["value", "condition"],
  Unary: ["value"],
  Unreachable: [],
};

/** Returns what should take the expression's place, if anything. `kind` is undefined for one that is not known. */
export type Visit = (kind: string | undefined, expression: Expression) => binaryen.ExpressionRef | undefined;

/** Binaryen's declarations lack these. */
interface FunctionEditing {
  _BinaryenFunctionAddVar(func: binaryen.FunctionRef, type: binaryen.Type): number;
  _BinaryenFunctionSetBody(func: binaryen.FunctionRef, body: binaryen.ExpressionRef): void;
}

export class Editor {
  private readonly kinds: Map<number, string>;

  constructor(
    readonly binaryen: Binaryen,
    readonly module: binaryen.Module,
  ) {
    this.kinds = new Map(Object.keys(CHILD_FIELDS).map((kind) => [Reflect.get(binaryen, `${kind}Id`), kind]));
  }

  /** An import's body is 0. */
  functions(): binaryen.FunctionInfo[] {
    const { binaryen, module } = this;
    return Array.from({ length: module.getNumFunctions() }, (_, index) =>
      binaryen.getFunctionInfo(module.getFunctionByIndex(index)),
    );
  }

  /** Returns its index. */
  addLocal(func: string, type: binaryen.Type): number {
    return (this.binaryen as unknown as FunctionEditing)._BinaryenFunctionAddVar(
      this.module.getFunction(func),
      type,
    );
  }

  /** Walks a function's body, and keeps the changes. */
  rewrite(name: string, visit: Visit): void {
    const func = this.module.getFunction(name);
    const body = this.walk(this.binaryen.getFunctionInfo(func).body, visit);
    (this.binaryen as unknown as FunctionEditing)._BinaryenFunctionSetBody(func, body);
  }

  kindOf(ref: binaryen.ExpressionRef): string | undefined {
    return this.kinds.get(this.binaryen.getExpressionId(ref));
  }

  wrap(ref: binaryen.ExpressionRef): Expression {
    const wrapper = Reflect.get(this.binaryen, this.kindOf(ref) ?? "") ?? Object;
    return wrapper(ref);
  }

  childrenOf(ref: binaryen.ExpressionRef): binaryen.ExpressionRef[] {
    const parent = this.wrap(ref);
    return this.fieldsOf(ref)
      .flatMap((field) => parent[field] as binaryen.ExpressionRef | binaryen.ExpressionRef[])
      .filter((child) => child !== 0);
  }

  /** For a call that has children. */
  replaceLastChild(
    call: binaryen.ExpressionRef,
    replace: (child: binaryen.ExpressionRef) => binaryen.ExpressionRef,
  ): void {
    const parent = this.wrap(call);
    const field = this.fieldsOf(call).at(-1) as string;
    const old = parent[field] as binaryen.ExpressionRef | binaryen.ExpressionRef[];
    Reflect.set(
      parent,
      field,
      Array.isArray(old) ? old.with(-1, replace(old[old.length - 1])) : replace(old),
    );
  }

  /**
   * Visits `root` and all below it, parents first, but nothing below an expression of an unknown kind. It goes on into
   * what a visit returns, and itself returns what takes the place of `root`. It does not recurse, since a large
   * `switch` nests thousands of blocks.
   */
  walk(root: binaryen.ExpressionRef, visit: Visit): binaryen.ExpressionRef {
    const pending: binaryen.ExpressionRef[] = [];
    const visitChild = (child: binaryen.ExpressionRef): binaryen.ExpressionRef => {
      if (child === 0) return 0;
      const result = visit(this.kindOf(child), this.wrap(child)) ?? child;
      pending.push(result);
      return result;
    };
    const newRoot = visitChild(root);
    for (let ref = pending.pop(); ref !== undefined; ref = pending.pop()) {
      const parent = this.wrap(ref);
      for (const field of this.fieldsOf(ref)) {
        const before = parent[field] as binaryen.ExpressionRef | binaryen.ExpressionRef[];
        const after = Array.isArray(before) ? before.map(visitChild) : visitChild(before);
        if (String(after) !== String(before)) Reflect.set(parent, field, after);
      }
    }
    return newRoot;
  }

  private fieldsOf(ref: binaryen.ExpressionRef): readonly string[] {
    return CHILD_FIELDS[this.kindOf(ref) ?? ""] ?? [];
  }
}
