// Describes a compiled program to its host.

import type { Class, Program, PropertyPrototype } from "assemblyscript";
import type binaryen from "binaryen";
import type { ClassInfo, Manifest } from "../../assemblyscript/manifest.js";
import type { Binaryen } from "../editor.js";
import { RUNTIME_PATH } from "./runtime.js";

/** Binaryen's declarations lack these. */
interface DataSegments {
  getNumDataSegments(): number;
  getDataSegmentInfo(segment: number): { offset: number; data: ArrayBuffer };
}

export function describeModule(binaryen: Binaryen, module: binaryen.Module, program: Program): Manifest {
  const constant = (name: string): number => {
    const { init } = binaryen.getGlobalInfo(module.getGlobal(name));
    return (binaryen.getExpressionInfo(init) as binaryen.ConstInfo).value as number;
  };
  const classes = describeClasses(program);
  const listBytes = constant(`${RUNTIME_PATH}layout/LIST_BYTES_PER_CLASS`) * classes.length;
  return {
    dataEnd: constant("~lib/memory/__data_end"),
    reserve: constant("~lib/memory/__heap_base") + listBytes,
    shared: program.options.sharedMemory,
    finalizes: program.lookup("__finalize") !== null,
    classes,
    statics: findStaticObjects(module, program),
  };
}

/** In order of class id. A name loses its file's path, unless another class would then share it. */
function describeClasses(program: Program): ClassInfo[] {
  const classes = [...program.managedClasses.values()];
  const shortName = ({ internalName }: Class): string => internalName.replace(/[^<>(),]*\//g, "");
  const uses = new Map<string, number>();
  for (const name of classes.map(shortName)) uses.set(name, (uses.get(name) ?? 0) + 1);
  return classes.map((instance) => ({
    name: uses.get(shortName(instance)) === 1 ? shortName(instance) : instance.internalName,
    variesInSize:
      instance === program.stringInstance ||
      instance === program.arrayBufferInstance ||
      instance.prototype === program.staticArrayPrototype,
    refs: hidesReferences(instance) ? undefined : referenceFields(instance),
  }));
}

/** A class with a `__visit` method may keep references anywhere, but a standard container of numbers has none. */
function hidesReferences(instance: Class): boolean {
  const { arrayPrototype, staticArrayPrototype, mapPrototype, setPrototype } = instance.program;
  if (![arrayPrototype, staticArrayPrototype, mapPrototype, setPrototype].includes(instance.prototype))
    return instance.getMember("__visit") !== null;
  return (instance.typeArguments ?? []).some((type) => type.isManaged);
}

function referenceFields(instance: Class): number[] {
  const offsets = new Set(instance.base ? referenceFields(instance.base) : []);
  for (const member of instance.members?.values() ?? []) {
    const property = (member as PropertyPrototype).instance;
    if (property?.isField && property.type.isManaged) offsets.add(property.memoryOffset);
  }
  return [...offsets].sort((a, b) => a - b);
}

/** The compiler gives each static object a segment of its own, with a header whose first word is the block's size. */
function findStaticObjects(module: binaryen.Module, program: Program): number[] {
  const { blockOverhead, totalOverhead, OBJECTInstance, managedClasses } = program;
  const segments = module as unknown as DataSegments;
  const addresses: number[] = [];
  for (let index = 0; index < segments.getNumDataSegments(); index++) {
    const { offset, data } = segments.getDataSegmentInfo(module.getDataSegmentByIndex(index));
    const address = offset + totalOverhead;
    if (address % 16 !== 0 || data.byteLength < totalOverhead) continue;
    const field = (name: string): number => new DataView(data).getUint32(OBJECTInstance.offsetof(name), true);
    const instance = managedClasses.get(field("rtId"));
    if (!instance || field("mmInfo") !== data.byteLength - blockOverhead) continue;
    // A static function has no environment, and nothing can give it one.
    if (!instance.isPointerfree && instance.prototype !== program.functionPrototype) addresses.push(address);
  }
  return addresses;
}
