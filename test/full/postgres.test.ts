// PostgreSQL as companies run it: over TLS, behind PgBouncer, and with the URLs and variables that `psql` takes.
import { sql } from "kysely";
import { copyFileSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, describe, expect, test, vi } from "vitest";
import { connect, lockPurpose } from "../../store/connect.js";
import { readFormat } from "../../store/inspect.js";
import { Keyring } from "../../store/keyring.js";
import { newestFormat } from "../../store/migrate.js";
import { completePostgresUrl } from "../../store/postgres/url.js";
import { openStore } from "../../store/store.js";
import { makeCertificate } from "../support/certificate.js";
import { makeKey } from "../support/keys.js";
import { startPostgres } from "../support/postgres.js";
import { freePort, output } from "../support/process.js";
import { stateSuite } from "../support/state-suite.js";
import { storeSuite } from "../support/store-suite.js";
import { tool } from "../support/tools.js";
import { until } from "../support/until.js";
import { startYard, tempDir } from "../support/yard.js";

const rules = ["hostnossl only_tls all all reject", "hostssl no_tls all all reject", "hostssl by_cert all all cert"];
const [postgres, plain] = await Promise.all([startPostgres({ tls: true, rules }), startPostgres()]);
const { port, password, certificate } = postgres;
const poolers = {
  session: await postgres.startPooler("session"),
  transaction: await postgres.startPooler("transaction"),
};
const psql = join(dirname(realpathSync(await tool("postgres"))), "psql");
const dir = tempDir();
afterAll(() => Promise.all([postgres.stop(), plain.stop()]).then(() => rmSync(dir, { recursive: true })));

const runSql = (url: string, ...statements: string[]) => output(psql, [url, ...statements.flatMap((s) => ["-c", s])]);
const throughPooler = (url: string) => `${url.replace(`:${port}/`, `:${poolers.transaction}/`)}?sslmode=require`;

describe("a URL and the variables mean what they do to psql", async () => {
  const odd = "a b+c&d/é@:%";
  await runSql(
    postgres.url,
    ...["only_tls", "no_tls", "by_cert", `"my db"`].map((name) => `create database ${name}`),
    `create user odd password '${odd}'`,
  );
  await runSql(plain.url, "create database standby", "alter database standby set default_transaction_read_only = on");
  await runSql(plain.url, `create user odd password '${odd}'`);
  await runSql(postgres.url, "create database standby");
  const otherCa = (await makeCertificate(dir, "other")).cert;
  const key = join(dir, "client.key");
  copyFileSync(certificate.replace(/crt$/, "key"), key);
  const home = join(dir, "home");
  mkdirSync(join(home, ".postgresql"), { recursive: true });
  writeFileSync(join(home, ".pgpass"), `other:*:*:*:no\nlocalhost:${port}:*:stackyard:${password}\n`, { mode: 0o600 });
  writeFileSync(
    join(home, ".pg_service.conf"),
    `# Ours\n[yard]\nhost=localhost\nport=${port}\nuser=stackyard\ndbname=only_tls\n`,
  );
  copyFileSync(certificate, join(home, ".postgresql", "root.crt"));

  const at = (rest: string, host = "127.0.0.1") => `postgres://stackyard:${password}@${host}:${port}/${rest}`;
  const oddLogin = `postgresql://odd:${encodeURIComponent(odd)}`;
  const closed = await freePort();
  const variables = { PGHOST: "127.0.0.1", PGPORT: `${port}`, PGUSER: "odd", PGPASSWORD: odd, PGDATABASE: "my db" };
  // The last column is a part of our refusal, where psql refuses too.
  const cases: [string, string, Record<string, string>?, string?][] = [
    ["TLS is used if the server has it", at("postgres")],
    ["and not if it has none", plain.url],
    ["or refuses it", at("no_tls")],
    ["allow starts without it", at("postgres?sslmode=allow")],
    ["and goes on with it", at("only_tls?sslmode=allow")],
    ["disable", at("only_tls?sslmode=disable"), {}, "no encryption"],
    ["require takes any certificate", at("postgres?sslmode=require")],
    ["but needs TLS", `${plain.url}?sslmode=require`, {}, "does not support SSL"],
    ["also as a variable", plain.url, { PGSSLMODE: "require" }, "does not support SSL"],
    ["also as Java says it", `${plain.url}?ssl=true`, {}, "does not support SSL"],
    ["the URL wins", at("postgres?sslmode=disable"), { PGSSLMODE: "require" }],
    [
      "require checks against a CA that is given",
      at("postgres?sslmode=require"),
      { PGSSLROOTCERT: otherCa },
      "self-signed",
    ],
    ["verify-ca takes any name", at(`postgres?sslmode=verify-ca&sslrootcert=${certificate}`)],
    ["and needs a CA", at("postgres?sslmode=verify-ca"), {}, "sslrootcert"],
    ["verify-full", at(`postgres?sslmode=verify-full&sslrootcert=${certificate}`, "localhost")],
    ["with another name", at(`postgres?sslmode=verify-full&sslrootcert=${certificate}`), {}, "does not match"],
    ["with an unknown CA", at("postgres?sslmode=verify-full", "localhost"), {}, "self-signed"],
    ["with an address", at(`postgres?sslmode=verify-full&hostaddr=127.0.0.1`, "localhost"), { HOME: home }],
    [
      "a client's certificate",
      `postgres://stackyard@127.0.0.1:${port}/by_cert`,
      { PGSSLCERT: certificate, PGSSLKEY: key },
    ],
    ["channel binding", at("postgres?sslmode=require&channel_binding=require")],
    ["that is not offered", `${plain.url}?channel_binding=require`, {}, "channel_binding"],
    ["escapes", `${oddLogin}@127.0.0.1:${port}/my%20db?application_name=a+b%20c`],
    ["only variables", "postgres://", { ...variables, PGAPPNAME: "mine", PGOPTIONS: "-c search_path=one,two" }],
    ["only parameters", `postgres://?host=127.0.0.1&port=${port}&user=stackyard&password=${password}&dbname=no_tls`],
    ["a socket", at("postgres?sslmode=require", encodeURIComponent(postgres.directory))],
    ["the password file", `postgres://stackyard@localhost:${port}/postgres`, { HOME: home }],
    ["no password", `postgres://stackyard@localhost:${port}/postgres`, {}, "none is given"],
    ["a service", "postgres://", { HOME: home, PGSERVICE: "yard", PGDATABASE: "postgres" }],
    ["an unknown one", "postgres://?service=none", { HOME: home }, 'the service "none"'],
    ["the next host", `${oddLogin}@127.0.0.1:${closed},127.0.0.1:${port}/postgres`],
    [
      "the host that writes",
      `${oddLogin}@127.0.0.1:${plain.port},127.0.0.1:${port}/standby?target_session_attrs=read-write`,
    ],
    ["a slash in the password", `postgres://odd:a/b@127.0.0.1:${port}/postgres`, {}, "%2F"],
    ["a mistyped parameter", at("postgres?sslmod=require"), {}, '"sslmod"'],
    ["a mistyped value", at("postgres"), { PGSSLMODE: "required" }, "sslmode must be one of"],
    ["PgBouncer's session mode", at("postgres").replace(`:${port}/`, `:${poolers.session}/`)],
  ];
  const query = `select concat_ws('|', current_user, current_database(), current_setting('port'), ssl, current_setting('search_path'),
    nullif(nullif(current_setting('application_name'), 'psql'), 'stackyard')) as session from pg_stat_ssl where pid = pg_backend_pid()`;

  async function ourSession(url: string, env: Record<string, string>) {
    const db = connect(completePostgresUrl(url, env));
    const { rows } = await db
      .transaction()
      .execute((trx) => sql.raw<{ session: string }>(query).execute(trx))
      .finally(() => db.destroy());
    return rows[0]?.session;
  }

  test.for(cases)("%s", async ([, url, given, refusal]) => {
    const env = { HOME: dir, ...given };
    const theirs = () => output(psql, [url, "--no-password", "-At", "-c", query], { env });
    if (!refusal) return expect(await ourSession(url, env)).toBe((await theirs()).trim());
    await expect(theirs()).rejects.toThrow();
    await expect(ourSession(url, env)).rejects.toThrow(refusal);
  });
});

describe("through PgBouncer's transaction mode, over TLS", () => {
  const newStore = () => postgres.createStore().then(throughPooler);
  storeSuite(newStore, () => postgres.createDatabase().then(throughPooler));
  stateSuite(newStore);

  test("a deployment runs with its login in variables, which its program does not get", async ({ onTestFinished }) => {
    const database = new URL(await postgres.createDatabase()).pathname.slice(1);
    const yard = await startYard({
      env: {
        STACKYARD_DATABASE_URL: `postgres://stackyard@localhost:${poolers.transaction}`,
        ...{ PGDATABASE: database, PGPASSWORD: password, PGSSLMODE: "verify-full", PGSSLROOTCERT: certificate },
      },
    });
    onTestFinished(() => yard.stop());
    const { id } = await yard.submit("pooled/a", yard.things({ things: { a: { gate: "pooled" } } }));
    const { engine } = await yard.cloud.sees({ stack: "pooled/a", event: "start" });
    expect(readFileSync(`/proc/${engine}/environ`, "utf8")).not.toContain(password);
    yard.cloud.put("pooled");
    expect(await yard.final(id)).toMatchObject({ status: "succeeded", changes: { create: 2 } });
  });

  test("a transaction has its limit on idle time, and leaves none on the shared connection", async () => {
    const db = connect(throughPooler(postgres.url), 1);
    const limit = sql`select current_setting('idle_in_transaction_session_timeout') as limit`;
    expect((await db.transaction().execute((trx) => limit.execute(trx))).rows).toEqual([{ limit: "5s" }]);
    expect((await limit.execute(db).finally(() => db.destroy())).rows).toEqual([{ limit: "0" }]);
  });
});

test("a replica waits for another's migration past its own limits, and past the server's", async ({
  onTestFinished,
}) => {
  const url = await postgres.createDatabase();
  const database = new URL(url).pathname.slice(1);
  await runSql(url, ...["statement", "lock"].map((kind) => `alter database ${database} set ${kind}_timeout = '1s'`));
  const first = connect(url, 1, { isPatient: true });
  const migration = await first.startTransaction().execute();
  onTestFinished(async () => {
    vi.useRealTimers();
    if (!migration.isCommitted) await migration.rollback().execute();
    await first.destroy();
  });
  await lockPurpose(migration, "migrate");

  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  const second = openStore(url, new Keyring(makeKey()));
  const longWait = sql`select 1 from pg_locks where not granted and waitstart < clock_timestamp() - interval '1.5s'`;
  await until(async () => (await longWait.execute(migration)).rows.length > 0, "the second replica to wait");
  vi.advanceTimersByTime(3_600_000);
  await migration.commit().execute();
  const { db } = await second;
  expect(await readFormat(db).finally(() => db.destroy())).toBe(newestFormat);
});
