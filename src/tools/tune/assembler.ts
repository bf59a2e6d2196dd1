import type { ScratchFile } from "../common/scratch-file.js";
import {
  REGISTER_COUNT,
  IN_REGISTER,
  ON_ROOT_STACK,
  OPERAND_INDEX_SHIFT,
  PIECE_WORDS,
  TRACKED,
  type Program,
} from "./program.js";
import { SparseWords } from "./sparse-words.js";

/** The most words that one operation takes. */
const MAX_OP_WORDS = 8;
const ROOT_HINTS = 1 << 16;

/** Writes a program's words. It mirrors the interpreter's root stack and registers, with object numbers for references. */
export class Assembler {
  readonly roots: number[] = [];
  /** A cache of roots that may hold an object, indexed by the low bits of the object's number. */
  private readonly rootHints = new Uint32Array(ROOT_HINTS);
  private readonly registers = new Uint32Array(REGISTER_COUNT);
  private nextRegister = 0;
  private readonly uses = new SparseWords();

  private readonly words = new Uint32Array(PIECE_WORDS);
  private length = 0;
  private readonly pieces: number[] = [];

  constructor(private readonly file: ScratchFile) {}

  op(code: number): this {
    if (this.length > PIECE_WORDS - MAX_OP_WORDS) this.flush();
    return this.word(code);
  }

  word(value: number): this {
    this.words[this.length++] = value;
    return this;
  }

  /** Writes the cheapest operand that names the object. */
  object(number: number): this {
    for (let i = 0; i < REGISTER_COUNT; i++) {
      if (this.registers[i] === number) return this.word((i << OPERAND_INDEX_SHIFT) | IN_REGISTER);
    }
    const root = this.rootHints[number % ROOT_HINTS];
    if (this.roots[root] === number) return this.word((root << OPERAND_INDEX_SHIFT) | ON_ROOT_STACK);
    this.uses.set(number, this.uses.get(number) + 1);
    this.hold(number);
    return this.word(TRACKED).word(number);
  }

  hold(number: number): void {
    this.registers[this.nextRegister++ % REGISTER_COUNT] = number;
    this.nextRegister %= REGISTER_COUNT;
  }

  /** The last operation may collect, so the registers may be stale. */
  clearRegisters(): void {
    for (let i = 0; i < REGISTER_COUNT; i++) this.registers[i] = 0;
  }

  /** `number` is 0 for a value that is no object. */
  setRoot(index: number, number: number): void {
    this.roots[index] = number;
    const hint = number % ROOT_HINTS;
    // A root lower on the stack is preferred, because it outlasts this one.
    const other = this.rootHints[hint];
    if (other >= index || this.roots[other] % ROOT_HINTS !== hint) this.rootHints[hint] = index;
  }

  finish(): Omit<Program, "types"> {
    this.flush();
    const objects: number[] = [];
    const uses: number[] = [];
    this.uses.forEach((count, number) => {
      objects.push(number);
      uses.push(count);
    });
    const { pieces, file } = this;
    return {
      fd: file.fd,
      pieces,
      trackedObjects: Uint32Array.from(objects),
      trackedUses: Uint32Array.from(uses),
    };
  }

  private flush(): void {
    this.file.append(this.words.subarray(0, this.length));
    this.pieces.push(this.length);
    this.length = 0;
  }
}
