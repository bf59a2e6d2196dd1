// The steps from a module's bytes to its instance.

import { SCHEMA_VERSION } from "../abi/heap-records.js";
import { SgenError } from "../index.js";

/** The import module through which a runtime calls its host. */
export const HOST_MODULE = "sgen";

export type ModuleSource = ArrayBuffer | ArrayBufferView | WebAssembly.Module;
export type Imports = Readonly<Record<string, object>>;

/** A toolchain describes each module that it builds, as JSON in a custom section. */
export interface ManifestFormat {
  readonly section: string;
  /** Changes whenever the manifest does, or the boundary between the runtime and its host. */
  readonly version: number;
  /** A command that builds such a module. */
  readonly command: string;
}

export async function compile(source: unknown): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  try {
    return await WebAssembly.compile(source as BufferSource);
  } catch (cause) {
    const message = `instantiate needs the bytes of a .wasm file, or a WebAssembly.Module (${String(cause)})`;
    throw new SgenError("BAD_MODULE", message, { cause });
  }
}

/** The contents of the section. A module has the schema's offsets compiled in, so it records that version too. */
export function encodeManifest({ version }: ManifestFormat, manifest: object): Uint8Array {
  return new TextEncoder().encode(JSON.stringify({ version, schema: SCHEMA_VERSION, ...manifest }));
}

/** `ifMissing` says what is wrong with a module that has none. */
export function readManifest<Manifest>(
  module: WebAssembly.Module,
  format: ManifestFormat,
  ifMissing: string,
): Manifest {
  const badBuild = (problem: string): SgenError =>
    new SgenError("BAD_MODULE", `The module ${problem}. Compile it with: ${format.command}`);
  const [section] = WebAssembly.Module.customSections(module, format.section);
  if (section === undefined) throw badBuild(`${ifMissing}, or its custom sections were stripped`);
  const manifest = JSON.parse(new TextDecoder().decode(section)) as Manifest & Record<string, unknown>;
  if (manifest.version !== format.version || manifest.schema !== SCHEMA_VERSION)
    throw badBuild("was compiled for another version of sgen-gc");
  return manifest;
}

/** Picks each of the module's imports from the caller's, or else from `defaults`. */
export function gatherImports(
  module: WebAssembly.Module,
  given: Imports,
  defaults: Imports,
): WebAssembly.Imports {
  const pick = (imports: Imports, from: string, name: string): WebAssembly.ImportValue | undefined =>
    (imports as WebAssembly.Imports)[from]?.[name];
  if (Object.hasOwn(given.env ?? {}, "memory")) {
    throw new SgenError("BAD_ARGUMENT", "Leave env.memory out of the imports: the heap supplies the memory");
  }
  const gathered: WebAssembly.Imports = Object.create(null);
  for (const { module: from, name, kind } of WebAssembly.Module.imports(module)) {
    const value = (kind === "memory" ? undefined : pick(given, from, name)) ?? pick(defaults, from, name);
    if (value === undefined) {
      const wanted = `${JSON.stringify(name)} from ${JSON.stringify(from)}`;
      throw new SgenError("BAD_ARGUMENT", `The module imports ${wanted}, which the imports lack`);
    }
    (gathered[from] ??= Object.create(null))[name] = value;
  }
  return gathered;
}

export async function link(
  module: WebAssembly.Module,
  imports: WebAssembly.Imports,
): Promise<WebAssembly.Exports> {
  try {
    return (await WebAssembly.instantiate(module, imports)).exports;
  } catch (cause) {
    if (!(cause instanceof WebAssembly.LinkError)) throw cause;
    const advice = "If it is the memory, compile without the options that set its size";
    throw new SgenError("BAD_ARGUMENT", `An import does not fit the module (${cause.message}). ${advice}`, {
      cause,
    });
  }
}
