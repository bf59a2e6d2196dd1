import { FORWARDED, MAX_TYPES, Vtable, VTABLE_SHIFT, VTABLE_SIZE } from "../../abi/object.js";
import { DirectoryState } from "../../abi/table-records.js";
import type { Client } from "../../client/client.js";
import { BLANK_LAYOUT, qualifiedName, type TypeLayout } from "../../client/definition.js";
import type { VtableField } from "../../client/descriptor.js";
import type { HeapType, Ref } from "../../client/types.js";
import { RETIRED, VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError, show } from "../../platform/errors.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Lock } from "../../threads/lock.js";
import { Directory } from "./directory.js";

/** A type's `serial` tells it from an earlier one with the same id. Its layout leaves out what is blank. */
type TypeEntry = { id: number; serial: number; type: Partial<TypeLayout> };
type Entry = TypeEntry | { name: string; handle: number };

/** The heap's names: its types, and the handles that were given one. */
export class TypeTable {
  readonly owner = Symbol("heap");
  /** Those that this thread has seen, by id. There is no type 0. */
  readonly types: (VTable | undefined)[] = [undefined];
  readonly firstVTable = this.memory.map.vtables.start >>> VTABLE_SHIFT;
  private readonly entries = new Map<number, TypeEntry>();
  private readonly typesByName = new Map<string, VTable>();
  private readonly handlesByName = new Map<string, number>();
  private readonly directory = new Directory<Entry>(this.memory, (entries, isWhole) =>
    this.learn(entries, isWhole),
  );
  private lacking: VTable | undefined;
  private anyUnlogged = false;
  /** No id below this is free. */
  private firstFreeId = 1;

  constructor(
    private readonly memory: LinearMemory,
    private readonly lock: Lock,
    private readonly client: Client,
    private readonly events: Events,
  ) {}

  /** The caller is inside the heap, since this logs. */
  define(layout: TypeLayout, finalize: unknown): VTable {
    const draft = this.vtableFor(0, layout);
    if (draft.missingCallback) throw draft.missing();
    if (layout.finalize && !draft.finalize) throw draft.missing(`finalize[${show(layout.finalize)}]`);
    const type = this.lock.run(() => this.find(qualifiedName(layout)) ?? this.add(layout));
    for (const field of Object.keys({ ...layout, ...type.layout }) as (keyof TypeLayout)[]) {
      const [known, given] = [JSON.stringify(type.layout[field]), JSON.stringify(layout[field])];
      if (known === given) continue;
      const difference = `${field} is ${known}, not ${given}`;
      throw new SgenError(
        "TYPE_CONFLICT",
        `Type ${type.label} is already defined with another layout: ${difference}`,
      );
    }
    if (typeof finalize === "function") type.finalize = finalize as (ref: Ref) => void;
    return type;
  }

  get all(): VTable[] {
    this.directory.catchUp();
    return [...this.typesByName.values()];
  }

  find(name: string): VTable | undefined {
    this.directory.catchUp();
    return this.typesByName.get(name);
  }

  /** A collector worker passes no safepoint, so this is where it learns that an id has gone to another type. */
  byId(id: number): VTable | undefined {
    if (this.types[id] === undefined || this.directory.hasShrunk) this.directory.catchUp();
    return this.types[id];
  }

  /** Undefined if this is no object's type word. */
  byTypeWord(word: number): VTable | undefined {
    return (word & FORWARDED) === 0 ? this.byId((word >>> VTABLE_SHIFT) - this.firstVTable) : undefined;
  }

  /** Checks that a caller's argument is a type of this attachment. */
  own(type: HeapType): VTable {
    if (!(type instanceof VTable)) throw foreign(`Expected a type, not ${show(type)}`);
    if (type.owner === this.owner) return type;
    if (type.owner !== RETIRED) throw foreign(`Type ${type.label} belongs to another heap or attachment`);
    throw new SgenError(
      "BAD_ARGUMENT",
      `Type ${type.label} went with its domain ${show(type.layout.domain)}, which has been unloaded`,
    );
  }

  /** A type whose tracing needs a callback that this thread lacks. */
  get unsupported(): VTable | undefined {
    this.directory.catchUp();
    return this.lacking;
  }

  /** Whether this thread has the function of any finalizer. */
  get hasFinalizer(): boolean {
    this.directory.catchUp();
    return this.types.some((type) => type?.finalize);
  }

  /** Whether any type has references that no store event accounts for. */
  get hasUnloggedEdges(): boolean {
    this.directory.catchUp();
    return this.anyUnlogged;
  }

  /** Forgets the types that were removed. A thread calls this whenever a pause may have passed. */
  refresh(): void {
    if (this.directory.hasShrunk) this.directory.catchUp();
  }

  /** Frees the names and ids of a domain's types. The world is stopped, and they have no objects left. */
  removeDomain(domain: string): void {
    this.directory.catchUp();
    const types = [...this.entries.values()].filter(({ type }) => type.domain !== domain);
    this.directory.replace([
      ...types,
      ...Array.from(this.handlesByName, ([name, handle]) => ({ name, handle })),
    ]);
  }

  findHandle(name: string): number | undefined {
    this.directory.catchUp();
    return this.handlesByName.get(name);
  }

  /** The names of handles, by handle. */
  get handleNames(): Map<number, string> {
    this.directory.catchUp();
    return new Map(Array.from(this.handlesByName, ([name, handle]) => [handle, name]));
  }

  /** A name whose handle is no longer `isLive` is free again. */
  nameHandle(name: string, handle: number, isLive: (handle: number) => boolean): number {
    return this.lock.run(() => {
      const holder = this.findHandle(name);
      if (holder !== undefined && isLive(holder)) return holder;
      this.directory.append({ name, handle });
      return handle;
    });
  }

  private vtableFor(id: number, layout: TypeLayout): VTable {
    return new VTable(id, this.memory.map.vtables.start + id * VTABLE_SIZE, layout, this.client, this.owner);
  }

  private add(layout: TypeLayout): VTable {
    while (this.types[this.firstFreeId]) this.firstFreeId++;
    const { id, address, scan } = this.vtableFor(this.firstFreeId, layout);
    if (id >= MAX_TYPES)
      throw new SgenError("LIMIT_REACHED", `A heap can have at most ${MAX_TYPES - 1} types`);
    const isSet = ([field, value]: [string, unknown]): boolean =>
      JSON.stringify(value) !== JSON.stringify(Reflect.get(BLANK_LAYOUT, field));
    const type = Object.fromEntries(Object.entries(layout).filter(isSet));
    this.directory.append(
      { id, serial: this.memory.words("directory")[DirectoryState.generation], type },
      () => {
        for (const field of Object.keys(Vtable.FIELDS) as VtableField[])
          this.memory.u32[address / 4 + Vtable[field]] = scan[field];
        if (!this.events.full) return;
        this.events.emit(Ev.typeDefine, id, JSON.stringify(layout));
        this.events.logs.flush();
      },
    );
    return this.types[id] as VTable;
  }

  private learn(entries: Entry[], isWhole: boolean): void {
    if (isWhole) this.forgetAllBut(entries);
    for (const entry of entries) {
      if ("handle" in entry) this.handlesByName.set(entry.name, entry.handle);
      else this.learnType(entry);
    }
  }

  private learnType(entry: TypeEntry): void {
    const type = (this.types[entry.id] ??= this.vtableFor(entry.id, { ...BLANK_LAYOUT, ...entry.type }));
    Object.freeze(type.refs);
    Object.freeze(type.elementRefs);
    this.entries.set(entry.id, entry);
    this.typesByName.set(qualifiedName(type), type);
    if (type.missingCallback) this.lacking ??= type;
    if (type.hasUnloggedEdges) this.anyUnlogged = true;
  }

  private forgetAllBut(entries: readonly Entry[]): void {
    const serials = new Map(entries.flatMap((entry) => ("id" in entry ? [[entry.id, entry.serial]] : [])));
    for (const { id, serial } of this.entries.values()) {
      if (serials.get(id) === serial) continue;
      this.types[id]?.retire();
      this.types[id] = undefined;
    }
    this.entries.clear();
    this.typesByName.clear();
    this.lacking = undefined;
    this.firstFreeId = 1;
  }
}

function foreign(problem: string): SgenError {
  return new SgenError("BAD_ARGUMENT", `${problem}; use this heap's defineType or findType`);
}
