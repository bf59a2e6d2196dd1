import type { Client } from "../../client/client.js";
import { qualifiedName, type TypeLayout } from "../../client/definition.js";
import * as L from "../../client/layout.js";
import type { HeapType, Ref } from "../../client/types.js";
import { VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError, show } from "../../platform/errors.js";
import { Ev } from "../../protocol/events.js";
import type { Lock } from "../../threads/lock.js";
import type { Events } from "../events.js";
import { MAX_TYPES, type MemoryMap } from "../memory-map.js";
import { Directory } from "./directory.js";

type Entry = { type: TypeLayout } | { name: string; handle: number };

/** The heap's names: its types, and the handles that were given one. */
export class TypeTable {
  readonly owner = Symbol("heap");
  /** Those that this thread has seen, by id. There is no type 0. */
  readonly types: (VTable | undefined)[] = [undefined];
  private readonly typesByName = new Map<string, VTable>();
  private readonly handlesByName = new Map<string, number>();
  private readonly directory = new Directory<Entry>(this.memory, this.map.directory, (entry) =>
    this.learn(entry),
  );
  readonly firstVTable = this.map.vtables.start >>> L.VTABLE_SHIFT;
  private lacking: VTable | undefined;
  private anyTraced = false;

  constructor(
    private readonly memory: LinearMemory,
    private readonly map: MemoryMap,
    private readonly lock: Lock,
    private readonly client: Client,
    private readonly events: Events,
  ) {}

  /** The caller is inside the heap, since this logs. */
  define(layout: TypeLayout, finalize: unknown): VTable {
    const draft = this.vtableFor(layout);
    if (draft.missingCallback) throw draft.missing();
    if (layout.finalize && !draft.finalize) throw draft.missing(`finalize[${show(layout.finalize)}]`);

    const type = this.lock.run(() => this.find(qualifiedName(layout)) ?? this.add(layout));
    if (JSON.stringify(type.layout) !== JSON.stringify(layout)) {
      const known: Record<string, unknown> = { ...type.layout };
      const [field, value] =
        Object.entries(layout).find(([key, v]) => JSON.stringify(v) !== JSON.stringify(known[key])) ?? [];
      const difference = `${field} is ${JSON.stringify(known[field ?? ""])}, not ${JSON.stringify(value)}`;
      throw new SgenError(
        "TYPE_CONFLICT",
        `Type ${type.label} is already defined with another layout: ${difference}`,
      );
    }
    if (typeof finalize === "function") type.finalize = finalize as (ref: Ref) => void;
    return type;
  }

  find(name: string): VTable | undefined {
    this.directory.catchUp();
    return this.typesByName.get(name);
  }

  byId(id: number): VTable | undefined {
    if (id >= this.types.length) this.directory.catchUp();
    return this.types[id];
  }

  /** Undefined if this is no object's type word. */
  byTypeWord(word: number): VTable | undefined {
    return (word & L.FORWARDED) === 0 ? this.byId((word >>> L.VTABLE_SHIFT) - this.firstVTable) : undefined;
  }

  /** Checks that a caller's argument is a type of this attachment. */
  own(type: HeapType): VTable {
    if (type instanceof VTable && type.owner === this.owner) return type;
    const problem =
      type instanceof VTable
        ? `Type ${type.label} belongs to another heap or attachment`
        : `Expected a type, not ${show(type)}`;
    throw new SgenError("BAD_ARGUMENT", `${problem}; use this heap's defineType or findType`);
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

  get hasTraced(): boolean {
    this.directory.catchUp();
    return this.anyTraced;
  }

  findHandle(name: string): number | undefined {
    this.directory.catchUp();
    return this.handlesByName.get(name);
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

  private vtableFor(layout: TypeLayout): VTable {
    const id = this.types.length;
    return new VTable(id, this.map.vtables.start + id * L.VTABLE_SIZE, layout, this.client, this.owner);
  }

  private add(layout: TypeLayout): VTable {
    const { id, address, scan } = this.vtableFor(layout);
    if (id >= MAX_TYPES)
      throw new SgenError("LIMIT_REACHED", `A heap can have at most ${MAX_TYPES - 1} types`);
    this.directory.append({ type: layout }, () => {
      const set = (field: number, value: number): number =>
        (this.memory.u32[(address + field) >>> 2] = value);
      set(L.VT_FLAGS, scan.flags);
      set(L.VT_BASE_SIZE, scan.baseSize);
      set(L.VT_ELEMENT_SIZE, layout.elementSize);
      set(L.VT_BITMAP, scan.bitmap);
      set(L.VT_PATTERN, scan.pattern);
      set(L.VT_RUN_START, scan.runStart);
      set(L.VT_RUN_SIZE, scan.runSize);
      set(L.VT_HEAD_SLOTS, scan.headSlots);
      set(L.VT_PLAIN_SLOTS, scan.plainSlots);
      if (!this.events.full) return;
      this.events.emit(Ev.typeDefine, id, JSON.stringify(layout));
      this.events.log?.flush();
    });
    return this.types[id] as VTable;
  }

  private learn(entry: Entry): void {
    if (!("type" in entry)) {
      this.handlesByName.set(entry.name, entry.handle);
      return;
    }
    Object.freeze(entry.type.refs);
    Object.freeze(entry.type.elementRefs);
    const type = this.vtableFor(entry.type);
    this.types.push(type);
    this.typesByName.set(qualifiedName(type), type);
    if (type.missingCallback) this.lacking ??= type;
    if (type.layout.trace) this.anyTraced = true;
  }
}
