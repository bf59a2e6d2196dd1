// npm run scheme [-- FILE…]: runs the files in order, or without any, a REPL.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { SgenError } from "sgen-gc";
import { read, Unfinished } from "./reader.js";
import { Scheme } from "./scheme.js";
import { SchemeError } from "./values.js";

let midLine = false;

function write(text: string): void {
  process.stdout.write(text);
  if (text !== "") midLine = !text.endsWith("\n");
}

/** A prompt would erase an unfinished line, and a result would run on from it. */
function finishLine(): void {
  if (midLine) write("\n");
}

function readSource(path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new SchemeError(`cannot read ${path} as UTF-8 text: ${(error as Error).message}`);
  }
}

function report(error: unknown): void {
  if (!(error instanceof SchemeError || error instanceof SgenError)) throw error;
  console.error(error.message);
}

async function repl(scheme: Scheme): Promise<void> {
  const output = process.stdin.isTTY ? process.stdout : undefined;
  const lines = createInterface({ input: process.stdin, output });
  let text = "";
  let unfinished: Unfinished | undefined;
  lines.prompt();
  for await (const line of lines) {
    text = `${unfinished ? text : ""}${line}\n`;
    unfinished = undefined;
    try {
      for (const form of read(text, "input")) {
        const result = scheme.evaluate(form);
        if (result === undefined) continue;
        finishLine();
        write(`${result}\n`);
      }
    } catch (error) {
      if (error instanceof Unfinished) unfinished = error;
      else report(error);
    }
    finishLine();
    lines.setPrompt(unfinished ? "  " : "> ");
    if (output) lines.prompt();
  }
  if (unfinished) throw unfinished;
}

async function main(paths: string[]): Promise<void> {
  const scheme = new Scheme(write);
  try {
    if (paths.length === 0) await repl(scheme);
    for (const path of paths) for (const form of read(readSource(path), path)) scheme.evaluate(form);
  } finally {
    scheme.close();
  }
}

// The reader of a pipe, such as `head`, may leave early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

// npm runs this in the package's folder, and says in INIT_CWD where the user is.
if (process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);

await main(process.argv.slice(2)).catch((error: unknown) => {
  report(error);
  process.exitCode = 1;
});
