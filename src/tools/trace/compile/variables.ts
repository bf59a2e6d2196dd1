// Globals, thread-local `self->` variables and clause-local `this->` ones. Any of them can be an associative array.

import { quote, refuse, type Position } from "../language/scanner.js";
import type { Declaration, Scope } from "../language/syntax.js";
import { register, wrap, type Type, type Value } from "../language/types.js";
import { refuseName } from "../language/unsupported.js";

export class Variable {
  /** The type comes from the variable's declaration, or else from its first assignment in the script. */
  type: Type | undefined;
  declared = false;
  keyCount: number | undefined;
  /** The values, by key. Assigning 0 or "" frees an entry. */
  readonly values = new Map<Value, Value>();

  constructor(
    readonly scope: Scope,
    readonly firstUse: Position,
  ) {}

  get(key: Value): Value {
    return this.values.get(key) ?? (this.type === "string" ? "" : 0n);
  }

  /** Only a declared type is narrow, so `n = 0` does not make a later `n = timestamp` overflow. */
  set(key: Value, value: Value): Value {
    const { type } = this;
    if (typeof type === "object") value = wrap(this.declared ? type : register(type), value as bigint);
    if (value === 0n || (value === "" && type === "string")) this.values.delete(key);
    else this.values.set(key, value);
    return value;
  }
}

export class Variables {
  private readonly byName = new Map<string, Variable>();
  private readonly clauseLocal: Variable[] = [];

  use(at: Position, scope: Scope, name: string): Variable {
    const fullName = scope === "global" ? name : `${scope}->${name}`;
    let variable = this.byName.get(fullName);
    if (!variable) {
      this.byName.set(fullName, (variable = new Variable(scope, at)));
      if (scope === "this") this.clauseLocal.push(variable);
    }
    return variable;
  }

  declare({ at, scope, name, type }: Declaration): void {
    const variable = this.use(at, scope, name);
    if (variable.declared) refuse(at, `${quote(name)} is declared twice`);
    variable.declared = true;
    variable.type = type;
  }

  /** Refuses a variable that is read, but neither declared nor assigned anywhere. */
  checkAssigned(builtIn: readonly string[]): void {
    const assigned = [...this.byName].flatMap(([name, { type }]) => (type ? name : []));
    for (const [name, { type, firstUse }] of this.byName) {
      if (!type) refuseName(firstUse, "variable", name, [...assigned, ...builtIn]);
    }
  }

  /** `this->` variables last through all the clauses of one firing. */
  beginFiring(): void {
    for (const { values } of this.clauseLocal) values.clear();
  }
}
