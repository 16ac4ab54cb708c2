import { randomBytes } from "node:crypto";
import { chown, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import pg from "pg";
import { freePort, output, type Server, startServer } from "./process.js";
import { tool } from "./tools.js";

export interface Postgres {
  url: string;
  /** Gives the URL of a new, empty database. */
  createDatabase(): Promise<string>;
  /** Dumps a database, and gives a function that puts the dump in its place. */
  backUp(url: string): Promise<() => Promise<void>>;
  /** An outage: open connections are dropped and new ones refused. The data stays. */
  pause(): Promise<void>;
  resume(): Promise<void>;
  stop(): Promise<void>;
}

const nobody = 65534;

/** A real PostgreSQL server on loopback, which checks the password in its URL. */
export async function startPostgres(): Promise<Postgres> {
  const postgres = await realpath(await tool("postgres"));
  const directory = await mkdtemp(join(tmpdir(), "stackyard-postgres-"));
  const data = join(directory, "data");
  const password = randomBytes(12).toString("hex");
  const port = await freePort();
  const urlOf = (database: string) => `postgres://stackyard:${password}@127.0.0.1:${port}/${database}`;
  // PostgreSQL refuses to run as root.
  const asRoot = process.getuid?.() === 0;
  const options = { cwd: directory, env: { ...process.env, LC_ALL: "C" }, ...(asRoot && { uid: nobody, gid: nobody }) };
  let server: Server | undefined;
  let databases = 0;

  async function query(sql: string) {
    const client = new pg.Client(urlOf("postgres"));
    await client.connect();
    await client.query(sql).finally(() => client.end());
  }

  async function resume() {
    const settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "max_connections=300"];
    server ??= startServer(postgres, ["-D", data, "-p", `${port}`, ...settings.flatMap((s) => ["-c", s])], options);
    await server.ready(() => query("select 1"));
  }

  async function pause() {
    // SIGINT is the "fast" shutdown, which does not wait for clients.
    await server?.stop("SIGINT");
    server = undefined;
  }

  async function stop() {
    await pause();
    await rm(directory, { recursive: true, force: true });
  }

  try {
    await writeFile(join(directory, "password"), password);
    if (asRoot) for (const path of [directory, join(directory, "password")]) await chown(path, nobody, nobody);
    const account = ["--username=stackyard", "--pwfile=password", "--auth=scram-sha-256"];
    await output(join(dirname(postgres), "initdb"), ["-D", data, ...account, "--encoding=UTF8", "--no-sync"], options);
    await resume();
  } catch (error) {
    await stop();
    throw error;
  }

  async function createDatabase() {
    const name = `test_${++databases}`;
    await query(`create database ${name}`);
    return urlOf(name);
  }

  async function backUp(url: string) {
    const bin = dirname(postgres);
    const dump = await output(join(bin, "pg_dump"), [url]);
    return async () => {
      const name = new URL(url).pathname.slice(1);
      await query(`drop database ${name} with (force)`);
      await query(`create database ${name}`);
      await output(join(bin, "psql"), ["--set", "ON_ERROR_STOP=1", url], { stdin: dump });
    };
  }

  return { url: urlOf("postgres"), createDatabase, backUp, pause, resume, stop };
}
