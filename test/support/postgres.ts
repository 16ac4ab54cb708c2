import { once } from "es-toolkit";
import { randomBytes } from "node:crypto";
import { chown, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import pg from "pg";
import { makeCertificate } from "./certificate.js";
import { migrateEmpty } from "./migrated.js";
import { freePort, output, type Server, startServer } from "./process.js";
import { tool } from "./tools.js";

export interface Postgres {
  url: string;
  port: number;
  password: string;
  /** It holds the server's socket. */
  directory: string;
  /** The server's, for the name `localhost`, if it has TLS. It is also the CA of clients' certificates. */
  certificate: string;
  /** Starts PgBouncer in front of it, which takes only TLS. Gives its port. */
  startPooler(mode: "session" | "transaction"): Promise<number>;
  /** Gives the URL of a new, empty database. */
  createDatabase(): Promise<string>;
  /** The same, with the tables of the newest format. */
  createStore(): Promise<string>;
  /** Dumps a database, and gives a function that puts the dump in its place. */
  backUp(url: string): Promise<() => Promise<void>>;
  /** An outage: open connections are dropped and new ones refused. The data stays. */
  pause(): Promise<void>;
  resume(): Promise<void>;
  stop(): Promise<void>;
}

const nobody = 65534;

/** A real PostgreSQL server on loopback, which checks the password in its URL. `rules` go first in its pg_hba.conf. */
export async function startPostgres({ tls = false, rules = [] as string[] } = {}): Promise<Postgres> {
  const postgres = await realpath(await tool("postgres"));
  const directory = await mkdtemp(join(tmpdir(), "stackyard-postgres-"));
  const data = join(directory, "data");
  const password = randomBytes(12).toString("hex");
  const port = await freePort();
  const urlOf = (database: string) => `postgres://stackyard:${password}@127.0.0.1:${port}/${database}`;
  // PostgreSQL refuses to run as root.
  const asRoot = process.getuid?.() === 0;
  const options = { cwd: directory, env: { ...process.env, LC_ALL: "C" }, ...(asRoot && { uid: nobody, gid: nobody }) };
  const { cert, key } = await makeCertificate(directory, "stackyard", "DNS:localhost");
  const poolers: Server[] = [];
  let server: Server | undefined;
  let databases = 0;

  async function query(sql: string) {
    const client = new pg.Client(urlOf("postgres"));
    await client.connect();
    await client.query(sql).finally(() => client.end());
  }

  async function resume() {
    const settings = [
      "listen_addresses=127.0.0.1",
      `unix_socket_directories=${directory}`,
      "fsync=off",
      "max_connections=300",
    ];
    if (tls) settings.push("ssl=on", `ssl_cert_file=${cert}`, `ssl_key_file=${key}`, `ssl_ca_file=${cert}`);
    server ??= startServer(postgres, ["-D", data, "-p", `${port}`, ...settings.flatMap((s) => ["-c", s])], options);
    await server.ready(() => query("select 1"));
  }

  async function pause() {
    // SIGINT is the "fast" shutdown, which does not wait for clients.
    await server?.stop("SIGINT");
    server = undefined;
  }

  async function startPooler(mode: string) {
    const poolerPort = await freePort();
    await writeFile(join(directory, "users"), `"stackyard" "${password}"`);
    const settings = `[databases]\n* = host=127.0.0.1 port=${port}\n[pgbouncer]
pool_mode = ${mode}\nlisten_addr = 127.0.0.1\nlisten_port = ${poolerPort}\nunix_socket_dir =
auth_type = scram-sha-256\nauth_file = users\ndefault_pool_size = 50\nserver_idle_timeout = 2
client_tls_sslmode = require\nclient_tls_cert_file = ${cert}\nclient_tls_key_file = ${key}\n`;
    await writeFile(join(directory, `${mode}.ini`), settings);
    const pooler = startServer(await tool("pgbouncer"), [`${mode}.ini`], options);
    poolers.push(pooler);
    await pooler.ready(async () => pooler.log().includes("process up"));
    return poolerPort;
  }

  async function stop() {
    await Promise.all(poolers.map((pooler) => pooler.stop()));
    await pause();
    await rm(directory, { recursive: true, force: true });
  }

  try {
    await writeFile(join(directory, "password"), password);
    if (asRoot) for (const path of [directory, key, join(directory, "password")]) await chown(path, nobody, nobody);
    const account = ["--username=stackyard", "--pwfile=password", "--auth=scram-sha-256"];
    await output(join(dirname(postgres), "initdb"), ["-D", data, ...account, "--encoding=UTF8", "--no-sync"], options);
    await writeFile(
      join(data, "pg_hba.conf"),
      [...rules, "local all all scram-sha-256", "host all all all scram-sha-256"].join("\n"),
    );
    await resume();
  } catch (error) {
    await stop();
    throw error;
  }

  async function copyDatabase(template: string) {
    const name = `test_${++databases}`;
    await query(`create database ${name} template ${template}`);
    return urlOf(name);
  }

  const createMigratedTemplate = once(async () => {
    await query("create database migrated");
    await migrateEmpty(urlOf("migrated"));
  });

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

  return {
    url: urlOf("postgres"),
    port,
    password,
    directory,
    certificate: cert,
    startPooler,
    createDatabase: () => copyDatabase("template1"),
    createStore: () => createMigratedTemplate().then(() => copyDatabase("migrated")),
    backUp,
    pause,
    resume,
    stop,
  };
}
