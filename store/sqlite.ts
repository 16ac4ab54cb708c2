import { mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type CompiledQuery,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  type DatabaseConnection,
  type Dialect,
  type Driver,
  type QueryResult,
} from "kysely";
import type Libsql from "libsql";

const BUSY_MS: number = 5000;

/**
 * Kysely's own SQLite driver starts deferred transactions, which fail at once when two processes write, and libsql's
 * busy timeout blocks the event loop. This one takes the write lock first, and waits for it without blocking.
 */
class SqliteDriver implements Driver, DatabaseConnection {
  private database: Libsql.Database | undefined;
  private readonly statements: Map<string, { statement: Libsql.Statement<unknown[]>; reads: boolean }> = new Map();
  private turn: Promise<void> = Promise.resolve();
  private release: () => void = () => undefined;

  constructor(private readonly file: string) {}

  async init(): Promise<void> {
    mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
    const Database = createRequire(import.meta.url)("libsql") as typeof Libsql;
    const database = (this.database = new Database(this.file));
    await patiently(() =>
      database.exec("pragma busy_timeout = 0; pragma journal_mode = wal; pragma synchronous = full"),
    );
  }

  async acquireConnection(): Promise<DatabaseConnection> {
    const earlier = this.turn;
    let release = this.release;
    this.turn = new Promise((resolve) => (release = resolve));
    await earlier;
    this.release = release;
    return this;
  }

  releaseConnection(): Promise<void> {
    return Promise.resolve(this.release());
  }

  beginTransaction = (): Promise<void> => this.exec("begin immediate");
  commitTransaction = (): Promise<void> => this.exec("commit");
  rollbackTransaction = (): Promise<void> => (this.database?.inTransaction ? this.exec("rollback") : Promise.resolve());

  executeQuery<R>({ sql, parameters }: CompiledQuery): Promise<QueryResult<R>> {
    return patiently(() => {
      const { statement, reads } = this.prepare(sql);
      if (reads) return { rows: statement.all([...parameters]) as R[] };
      return { rows: [], numAffectedRows: BigInt(statement.run([...parameters]).changes) };
    }).catch((error: unknown) => {
      this.statements.delete(sql);
      throw error;
    });
  }

  streamQuery(): never {
    throw new Error("The store does not stream");
  }

  destroy(): Promise<void> {
    this.statements.clear();
    this.database?.close();
    return Promise.resolve();
  }

  private async exec(sql: string): Promise<void> {
    await patiently(() => this.database?.exec(sql));
  }

  private prepare(sql: string): { statement: Libsql.Statement<unknown[]>; reads: boolean } {
    const known = this.statements.get(sql);
    if (known) return known;
    if (!this.database) throw new Error("The store is not open");
    if (this.statements.size >= 500) this.statements.clear();
    const statement = this.database.prepare<unknown[]>(sql);
    const prepared = { statement, reads: statement.columns().length > 0 };
    this.statements.set(sql, prepared);
    return prepared;
  }
}

async function patiently<T>(action: () => T): Promise<T> {
  for (const start = performance.now(); ; await sleep(1 + Math.random() * 3)) {
    try {
      return action();
    } catch (error) {
      if (!/database is locked/.test(String(error)) || performance.now() - start > BUSY_MS) throw error;
    }
  }
}

export function sqliteDialect(file: string): Dialect {
  return {
    createDriver: () => new SqliteDriver(file),
    createAdapter: () => new SqliteAdapter(),
    createQueryCompiler: () => new SqliteQueryCompiler(),
    createIntrospector: (db) => new SqliteIntrospector(db),
  };
}
