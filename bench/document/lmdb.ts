import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { RootDatabase } from "lmdb";
import type { Row } from "./rows.js";

export type Database = RootDatabase<Row, string>;

/** Set up for speed, as a cache would be: records share their lists of keys, and nothing waits for the disk. */
export async function openDatabase(path: string): Promise<Database> {
  const { open } = await import("lmdb");
  return open<Row, string>({ path, sharedStructuresKey: Symbol.for("structures"), noSync: true });
}

/** Runs `work` on a temporary database that holds `rows` by their names. */
export async function withDatabase<T>(
  rows: readonly Row[],
  work: (database: Database, path: string) => T | Promise<T>,
): Promise<T> {
  const path = mkdtempSync(join(tmpdir(), "sgen-lmdb-"));
  const database = await openDatabase(path);
  try {
    await database.put(rows[0].name, rows[0]);
    database.transactionSync(() => rows.forEach((row) => database.putSync(row.name, row)));
    return await work(database, path);
  } finally {
    await database.close();
    rmSync(path, { recursive: true });
  }
}
