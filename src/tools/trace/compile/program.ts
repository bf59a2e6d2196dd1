// Compiles a whole script: its clauses, their statements and the actions in them.

import { plain } from "../../common/text.js";
import { Description } from "../language/descriptions.js";
import type { Position } from "../language/scanner.js";
import type { Call, Clause, Expression, Script, Statement } from "../language/syntax.js";
import { defaultLine, sortedLines, type Aggregation, type Order } from "../output/aggregation.js";
import { Aggregations } from "./aggregating.js";
import { BUILT_IN_VARIABLES } from "./built-ins.js";
import { checkArity, Fault, type Code, type Machine } from "./code.js";
import { ExpressionCompiler, STACK_FUNCTIONS } from "./expressions.js";
import { printa, printf } from "./printing.js";
import { Variables } from "./variables.js";

type Action = () => void;

export interface CompiledClause {
  readonly descriptions: readonly Description[];
  /** Where the clause first asks for a stack, if it does. */
  readonly stackUse: Position | undefined;
  readonly run: Action;
}

export class Program {
  readonly clauses: readonly CompiledClause[];
  readonly variables = new Variables();
  /** Whether a description may match no probe. */
  readonly allowsUnmatched: boolean;
  private readonly aggregations = new Aggregations();
  private readonly isQuiet: boolean;
  private hasPrintedHeading = false;
  private readonly order: Order;
  private readonly postponed: Action[] = [];

  constructor(
    { clauses, declarations, options }: Script,
    private readonly machine: Machine,
  ) {
    this.isQuiet = options.has("quiet");
    this.allowsUnmatched = options.has("zdefs");
    this.order = { byKey: options.has("aggsortkey"), reversed: options.has("aggsortrev") };
    for (const declaration of declarations) this.variables.declare(declaration);
    this.clauses = clauses.map((clause) => this.clause(clause));
    for (const compile of this.postponed) compile();
    this.variables.checkAssigned(BUILT_IN_VARIABLES);
  }

  /** What DTrace prints last: a blank line, then each aggregation that the script has not printed. */
  epilogue(): string {
    const unprinted = [...this.aggregations.byName.values()].filter(({ printed }) => !printed);
    const lines = unprinted.flatMap((aggregation) =>
      sortedLines([aggregation], this.order).map((line) => defaultLine(line, aggregation.shape.keyTypes)),
    );
    return `\n${lines.join("")}`;
  }

  private clause({ descriptions: tokens, predicate, body }: Clause): CompiledClause {
    const descriptions = tokens.map((token) => new Description(token, this.allowsUnmatched));
    const compiler = new ExpressionCompiler(this.machine, this.variables, descriptions);
    const condition = predicate && compiler.compile(predicate).run;
    const action = body.length > 0 || this.isQuiet ? this.block(body, compiler) : () => this.printFiring();
    return {
      descriptions,
      stackUse: compiler.stackUse,
      run: condition ? () => condition() && action() : action,
    };
  }

  /** The default action, of a clause that has no statements. */
  private printFiring(): void {
    const { thread, name, args } = this.machine.firing;
    const line = (tid: string, probe: string, rest: string): string =>
      `${`${tid.padStart(7)} ${probe.padStart(40)} ${rest}`.trimEnd()}\n`;
    if (!this.hasPrintedHeading) this.machine.output += line("TID", "FUNCTION:NAME", "ARGUMENTS");
    this.hasPrintedHeading = true;
    this.machine.output += line(String(thread), plain(`:${name}`), plain(args.join(" ")));
  }

  private block(statements: readonly Statement[], compiler: ExpressionCompiler): Action {
    const actions = statements.map((statement) => this.statement(statement, compiler));
    return () => {
      for (const action of actions) action();
    };
  }

  private statement(statement: Statement, compiler: ExpressionCompiler): Action {
    if (statement.kind === "if") {
      const condition = compiler.compile(statement.condition).run;
      const whenTrue = this.block(statement.whenTrue, compiler);
      const whenFalse = this.block(statement.whenFalse, compiler);
      return () => (condition() ? whenTrue() : whenFalse());
    }
    const [target, source] = statement.operands;
    if (statement.kind === "assignment" && statement.operator === "" && target.kind === "aggregation") {
      return this.aggregations.assign(target, source, (expression) => compiler.compile(expression));
    }
    return (statement.kind === "call" && this.action(statement, compiler)) || compiler.compile(statement).run;
  }

  private action(call: Call, compiler: ExpressionCompiler): Action | undefined {
    const { machine } = this;
    const [first, second] = call.operands;
    const compile = (expression: Expression): Code => compiler.compile(expression);
    const printing =
      (text: () => unknown): Action =>
      () =>
        (machine.output += String(text()));
    if (STACK_FUNCTIONS.includes(call.name)) return printing(compile(call).run);
    switch (call.name) {
      case "printf":
        checkArity(call, 1, Infinity);
        return printing(printf(call, compile));
      case "printa":
        checkArity(call, 1, Infinity);
        return this.postpone(() => printing(printa(call, this.aggregations, this.order)));
      case "trace":
        checkArity(call, 1);
        return printing(compile(first).run);
      case "exit": {
        checkArity(call, 1);
        const status = compiler.integer(first);
        return () => (machine.exitStatus ??= Number(status() & 0xffn));
      }
      case "trunc": {
        checkArity(call, 1, 2);
        const count = second ? compiler.integer(second) : () => 0n;
        return this.onAggregation(first, (aggregation) => aggregation.truncate(count()));
      }
      case "clear":
        checkArity(call, 1);
        return this.onAggregation(first, (aggregation) => aggregation.clear());
      case "normalize": {
        checkArity(call, 2);
        const factor = compiler.integer(second);
        return this.onAggregation(first, (aggregation) => {
          const normal = factor();
          if (normal === 0n) throw new Fault(second.at, "cannot normalize by zero");
          aggregation.normal = normal;
        });
      }
      case "denormalize":
        checkArity(call, 1);
        return this.onAggregation(first, (aggregation) => (aggregation.normal = 1n));
      default:
        return undefined;
    }
  }

  private onAggregation(name: Expression, task: (aggregation: Aggregation) => void): Action {
    return this.postpone(() => {
      const aggregation = this.aggregations.find(name);
      return () => task(aggregation);
    });
  }

  /** An action may name an aggregation that is assigned later in the text. */
  private postpone(compile: () => Action): Action {
    let action: Action;
    this.postponed.push(() => (action = compile()));
    return () => action();
  }
}
