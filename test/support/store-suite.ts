// The store's tests, which run on SQLite in the quick suite and on PostgreSQL in the full one.
import { createHash } from "node:crypto";
import { sql } from "kysely";
import { setImmediate } from "node:timers/promises";
import { afterEach, beforeEach, expect, test } from "vitest";
import type { EventBody } from "../../model/deployments/deployment.js";
import { failure } from "../../model/deployments/status.js";
import { covers } from "../../model/identity/access.js";
import { systemActor } from "../../model/identity/actor.js";
import type { Claim } from "../../model/runs/claim.js";
import { emptySpec } from "../../model/stacks/spec.js";
import { findAuditEntries, pruneAudit } from "../../service/audit/log.js";
import { cancelDeployment } from "../../service/deployments/cancel.js";
import { appendEvents } from "../../service/deployments/events.js";
import { enqueue, headOf, type NewDeployment } from "../../service/deployments/queue.js";
import { pruneBefore } from "../../service/deployments/retention.js";
import { identifyToken } from "../../service/identity/credentials.js";
import { createToken, revokeToken } from "../../service/identity/tokens.js";
import { readOverview } from "../../service/monitoring/overview.js";
import { claimRun, endRun, writeBatch } from "../../service/runs/runs.js";
import type { Service } from "../../service/service.js";
import { forgetStack } from "../../service/stacks/forget.js";
import { transact } from "../../service/transaction.js";
import { notifyOfDeployment } from "../../service/webhooks/notifications.js";
import { listAuditRows } from "../../store/audit.js";
import { insertChanges, listHistory } from "../../store/changes.js";
import { connect } from "../../store/connect.js";
import { getDeployment, listDeployments, updateStatus, withDeployment } from "../../store/deployments.js";
import { readEvents } from "../../store/events.js";
import { Keyring } from "../../store/keyring.js";
import { mergeLabels } from "../../store/labels.js";
import { takeTurn } from "../../store/leases.js";
import { deleteAllOfStack } from "../../store/purge.js";
import { listResources, replaceResources, type ResourceFilter } from "../../store/resources.js";
import { rotateKey } from "../../store/rotate.js";
import { discountOutage, extendDeadline, findRun } from "../../store/runs.js";
import { countStacks, listSortedStacks } from "../../store/stack-lists.js";
import { findStack, lockStack } from "../../store/stacks.js";
import { insertState, packState, readState } from "../../store/states.js";
import { openStore, type Store } from "../../store/store.js";
import { deleteWorkersSilentFor, listWorkers, renewWorker } from "../../store/workers.js";
import { makeKey } from "./keys.js";
import { output } from "./process.js";
import { root } from "./service.js";
import { endDeployment } from "./stand-in.js";
import { until } from "./until.js";

/** `freshUrl` gives an empty store, and `unmigratedUrl` a database without tables. */
export function storeSuite(freshUrl: () => Promise<string>, unmigratedUrl = freshUrl) {
  const key = makeKey();
  let [url, store]: [string, Store] = ["", undefined as never];
  beforeEach(async () => void (store = await openStore((url = await freshUrl()), new Keyring(key))));
  afterEach(() => store.db.destroy());

  const actor = systemActor("test");
  // Nothing here reaches Temporal or a program.
  const service = () =>
    ({ store, settings: { temporal: {} }, workflows: { wakeStack: async () => undefined } }) as unknown as Service;
  const add = (stack = "p/s", fields: Partial<NewDeployment> = {}) =>
    transact(service(), async (tx) =>
      enqueue(tx, await lockStack(tx.db, stack), {
        actor,
        operation: "up",
        origin: "api",
        spec: emptySpec,
        ...fields,
      }),
    );
  async function running(stack = "p/s") {
    const row = await add(stack);
    await updateStatus(store.db, row, "running", {});
    return row.id;
  }
  const claimOf = (id: string, more: Partial<Claim> = {}): Claim => ({
    ...{ key: `${id}/up/0`, deploymentId: id, step: "up", site: "here", slots: 9, after: 0, takeoverMs: 60_000 },
    policies: [],
    ...more,
  });
  const claim = (job: Claim, marker = "m") =>
    claimRun(store.db, job, {
      hostname: "h",
      bootId: "b",
      runner: { pid: 1, start: "1" },
      enginePid: 2,
      marker,
      startedAt: 0,
    });
  const log = (text: string): EventBody => ({ type: "log", data: { text } });
  async function logOf(id: string) {
    let text = "";
    for (
      let batch, after = 0;
      (batch = await readEvents(store.db, id, after, "log")).length > 0;
      after = batch.at(-1)?.seq ?? 0
    ) {
      text += batch.map((event) => (event.type === "log" ? event.data.text : "")).join("");
    }
    return text;
  }

  test("several processes migrate one new store at once", async () => {
    const script = `const { openStore } = await import("${root}/dist/store/store.js"), { Keyring } = await import("${root}/dist/store/keyring.js");
      const { db } = await openStore(process.env.URL, new Keyring(process.env.KEY)); await db.destroy(); console.log("open");`;
    const env = { URL: await unmigratedUrl(), KEY: key };
    const opened = await Promise.all(
      [1, 2, 3, 4].map(() => output(process.execPath, ["--input-type=module", "-e", script], { env })),
    );
    expect(opened).toEqual(Array(4).fill("open\n"));
  });

  test("a store of a later format is refused", async () => {
    await sql`insert into formats (version) values (999)`.execute(store.db);
    await expect(openStore(url, new Keyring(key))).rejects.toThrow(/format 999/);
  });

  test("concurrent requests get one order, in which only maintenance and rollbacks go first", async () => {
    const rows = await Promise.all(Array.from({ length: 20 }, () => add()));
    expect(rows.map(({ sequence }) => sequence).sort((a, b) => a - b)).toEqual(rows.map((_, index) => index + 1));
    const [rollback, unlock] = [await add("p/s", { origin: "rollback" }), await add("p/s", { operation: "unlock" })];
    for (const expected of [unlock, rollback, ...rows.sort((a, b) => a.sequence - b.sequence)]) {
      expect((await headOf(store.db, "p/s"))?.id).toBe(expected.id);
      await cancelDeployment(service(), actor, expected.id, false);
    }
    expect(await headOf(store.db, "p/s")).toBeNull();
  });

  test("a final status is written once", async () => {
    const id = await running();
    const end = (error) => endDeployment(service(), id, error);
    await Promise.all([end(null), end(failure("timeout", "late")), end(failure("cancelled", "stopped"))]);
    const statuses = (await readEvents(store.db, id, 1)).filter(({ type }) => type === "status");
    expect(statuses).toMatchObject([{ data: { status: (await getDeployment(store.db, id)).status } }]);
  });

  test("one runner wins a key, and no other starts until the run has ended", async () => {
    const id = await running();
    const answers = await Promise.all(["a", "b", "c", "d"].map((marker) => claim(claimOf(id), marker)));
    expect(answers.toSorted()).toEqual(["claimed", "outdated", "outdated", "outdated"]);
    const next = claimOf(id, { key: `${id}/up/1`, after: 1 });
    expect(await claim(next)).toBe("outdated");
    // Before its deadline, nobody on another host may take it for dead.
    await endRun(store.db, claimOf(id), { outcome: "lost", clean: false }, true);
    expect((await findRun(store.db, claimOf(id).key))?.result).toBeNull();

    await endRun(store.db, claimOf(id), { outcome: "failed", clean: true });
    expect(await claim({ ...next, after: 0 })).toBe("outdated");
    expect(await claim(next)).toBe("claimed");
    expect(await claim(claimOf(await running("p/other"), { slots: 1 }))).toBe("outdated");
  });

  test("a run that has been taken over cannot renew, and leaves its stack dirty", async () => {
    const id = await running();
    const job = claimOf(id, { takeoverMs: 1 });
    await claim(job);
    await until(() => findRun(store.db, job.key).then((run) => run && run.now > run.deadline_at));
    await endRun(store.db, job, { outcome: "lost", clean: false }, true);
    expect(await extendDeadline(store.db, job.key, 60_000)).toBe(false);
    await endRun(store.db, job, { outcome: "succeeded", clean: true });
    expect((await findRun(store.db, job.key))?.result?.outcome).toBe("lost");
    expect(await claim(claimOf(id, { key: "next", after: 1 }))).toBe("blocked");
    expect(await claim(claimOf(id, { key: "mend", after: 1, step: "repair" }))).toBe("claimed");
  });

  test("a run's deadline moves by the time in which nobody could reach the store, and by no other", async () => {
    const job = claimOf(await running(), { takeoverMs: 28_000 });
    await claim(job);
    /** As if this much time had passed since anybody wrote to the run. */
    async function timeLeftAfter(ms: number) {
      const run = (await findRun(store.db, job.key))!;
      const earlier = { watched_at: run.watched_at! - ms, deadline_at: run.deadline_at - ms };
      await store.db.updateTable("runs").set(earlier).where("key", "=", job.key).execute();
      await discountOutage(store.db);
      const { deadline_at, watched_at } = (await findRun(store.db, job.key))!;
      return deadline_at - watched_at!;
    }
    expect(await timeLeftAfter(600_000)).toBeGreaterThan(27_990);
    expect(await timeLeftAfter(2600)).toBeLessThanOrEqual(25_410);
  });

  test("a batch that is sent again is stored once, whatever text it holds", async () => {
    const job = claimOf(await running());
    await claim(job);
    for (const number of [1, 1, 2])
      await writeBatch(store.db, job, { number, started: false, events: [log(`'; \0 ü ${number}\n`)] });
    expect(await logOf(job.deploymentId)).toBe("'; \0 ü 1\n'; \0 ü 2\n");
  });

  test("a log is whole up to its limit, and past it keeps both ends and says so", async () => {
    const id = await running();
    const line = (n: number) => `${n}`.padStart(9, "0") + "\n";
    const write = (from: number, to: number) =>
      withDeployment(store.db, id, (trx, row) =>
        appendEvents(
          trx,
          row,
          Array.from({ length: to - from }, (_, n) => log(line(from + n))),
          1000,
        ),
      );
    const lines = (from: number, to: number) => Array.from({ length: to - from }, (_, n) => line(from + n)).join("");
    await write(0, 100);
    expect(await logOf(id)).toBe(lines(0, 100));
    for (let from = 100; from < 1000; from += 300) await write(from, from + 300);
    const [head, notice, tail] = (await logOf(id)).split(/(\nstackyard: .*\n)/);
    expect([head, notice, tail]).toEqual([
      lines(0, 50),
      expect.stringContaining("its middle is cut"),
      lines(950, 1000),
    ]);
  });

  test("retention drops the logs and requests of old deployments alone", async () => {
    const [old, queued] = [await add(), await add()];
    await cancelDeployment(service(), actor, old.id, false);
    expect([await pruneBefore(store.db, 1), await pruneBefore(store.db, Date.now() + 1000)]).toEqual([0, 1]);
    expect(await getDeployment(store.db, old.id)).toMatchObject({ status: "cancelled", intent: null });
    expect([await readEvents(store.db, old.id, 0), await readEvents(store.db, queued.id, 0)]).toMatchObject([
      [],
      [{ seq: 1 }],
    ]);
  });

  test("the key rotates, and a wrong or missing one is refused with nothing changed", async () => {
    const sealed = store.keys.seal({ password: "planted" }, "p/s");
    const { id } = await add();
    await store.db.updateTable("deployments").set({ intent: sealed, spec: sealed }).execute();
    await store.db.updateTable("stacks").set({ spec: sealed, good_spec: sealed, secure_config: sealed }).execute();
    expect(sealed).toMatch(new RegExp(`^v1\\.${store.keys.currentId}\\.`));
    expect(() => store.keys.open(sealed, "p/another")).toThrow(/integrity/);

    const next = makeKey();
    expect(() => new Keyring(undefined)).toThrow(/not set/);
    expect(() => new Keyring("short")).toThrow(/32 bytes/);
    await expect(openStore(url, new Keyring(next))).rejects.toMatchObject({ code: "encryption_key" });
    await (await openStore(url, new Keyring(key))).db.destroy();

    const both = await openStore(url, new Keyring(next, [key]));
    expect(await rotateKey(both).finally(() => both.db.destroy())).toBe(5);
    const { db, keys } = await openStore(url, new Keyring(next));
    const values = [(await getDeployment(db, id)).intent, (await findStack(db, "p/s"))?.good_spec ?? null];
    await db.destroy();
    expect(values.map((value) => keys.open(value, "p/s"))).toEqual([{ password: "planted" }, { password: "planted" }]);
    await expect(openStore(url, new Keyring(key))).rejects.toMatchObject({ code: "encryption_key" });
  });

  const urnOf = (type: string, name: string) => `urn:pulumi:s::p::${type}::${name}`;
  const holds = (stack: string, resources: [type: string, name: string, id: string][]) =>
    store.db.transaction().execute(async (trx) => {
      const plain = { parent: null, protect: false, external: false };
      const entries = resources.map(([type, name, id]) => ({ ...plain, urn: urnOf(type, name), id }));
      await replaceResources(trx, await lockStack(trx, stack), entries);
    });

  test("resources are found by type, ID and any part of a name, which is never a pattern", async () => {
    // It does not compress to the size of an index entry, and its hex digits spell none of the words that are sought.
    const longId = Array.from({ length: 200 }, (_, n) => createHash("sha256").update(`${n}`).digest("hex")).join("");
    await holds("p/a", [
      ["aws:s3:Bucket", "Logs", "b-1"],
      ["aws:s3:Bucket", "100%_sure", "b-2"],
      ["aws:rds:Db", 'say "Größe" OR *', longId],
    ]);
    await holds("q/b", [["aws:s3:Bucket", "old-logs", "b-3"]]);
    async function find(filter: ResourceFilter) {
      const ids = [];
      let cursor: string | undefined;
      do {
        const page = await listResources(store.db, filter, { limit: 2, cursor });
        ids.push(...page.items.map(({ id }) => (id === longId ? "long" : id)));
        cursor = page.next ?? undefined;
      } while (cursor);
      return ids;
    }
    const cases: [ResourceFilter, string[]][] = [
      [{ type: "aws:s3:Bucket" }, ["b-1", "b-2", "b-3"]],
      [{ id: longId }, ["long"]],
      [{ id: `${longId}x` }, []],
      [{ q: "LOGS" }, ["b-1", "b-3"]],
      [{ q: "logs", projects: ["q"] }, ["b-3"]],
      [{ q: "logs", projects: [] }, []],
      [{ q: "logs", stackId: "p/a" }, ["b-1"]],
      [{ q: urnOf("aws:s3:Bucket", "Logs") }, ["b-1"]],
      [{ q: urnOf("aws:rds:Db", "Logs") }, []],
      [{ q: "%" }, ["b-2"]],
      [{ q: "0%_s" }, ["b-2"]],
      [{ q: "l_gs" }, []],
      [{ q: '"GRÖßE" or *' }, ["long"]],
    ];
    for (const [filter, expected] of cases) expect(await find(filter), JSON.stringify(filter)).toEqual(expected);

    await holds("p/a", [["aws:s3:Bucket", "Logs", "b-4"]]);
    expect(await find({ q: "logs" })).toEqual(["b-3", "b-4"]);
    expect(await find({ q: "sure" })).toEqual([]);
  });

  test("a kept state survives a new key, and a purge leaves no row about its stack", async () => {
    const rows = [await add("p/former"), await add("p/stays")];
    const state = { resources: Array.from({ length: 40_000 }, makeKey) };
    for (const row of rows) {
      const parts = await packState(store.keys, row.stack_id, state);
      expect(parts.length).toBeGreaterThan(1);
      await insertState(store.db, row, "before", parts);
      await notifyOfDeployment(store.db, "deployment.succeeded", row);
      await holds(row.stack_id, [["a:b:C", row.stack_id, "id"]]);
      const diff = { urn: urnOf("a:b:C", "c"), type: "a:b:C", op: "create", destructive: false, properties: [] };
      await insertChanges(store.db, row, "up", [{ diff, type: "a:b:C", inputs: {}, before: {} }]);
    }
    const next = makeKey();
    await rotateKey({ db: store.db, keys: new Keyring(next, [key]) });
    expect(await readState({ db: store.db, keys: new Keyring(next) }, rows[0].id, "before")).toEqual(state);

    await store.db.transaction().execute((trx) => deleteAllOfStack(trx, "p/former"));
    // The audit log is append-only, and keeps its entries about the stack.
    for (const { name } of (await store.db.introspection.getTables()).filter((table) => table.name !== "audit")) {
      const { rows: all } = await sql`select * from ${sql.table(name)}`.execute(store.db);
      const text = JSON.stringify(all);
      expect([name, text.includes("p/former"), text.includes(rows[0].id)]).toEqual([name, false, false]);
    }
    expect(await store.db.selectFrom("outbox").select("body").execute()).toEqual([
      { body: expect.stringContaining("stays") },
    ]);
    expect((await listHistory(store.db, "p/stays", undefined, { limit: 9 })).items).toHaveLength(1);
  });

  test("a store that is closed in the middle of a transaction reports what became of it", async () => {
    const other = connect(url);
    let closed: Promise<void> | undefined;
    const outcome = await other
      .transaction()
      .execute(async (trx) => {
        await lockStack(trx, "p/late");
        closed = other.destroy();
        await setImmediate();
      })
      .then(
        () => "committed",
        () => "refused",
      );
    await closed;
    expect((await findStack(store.db, "p/late")) ? "committed" : "refused").toBe(outcome);
  });

  test("the audit log takes no change, and loses entries only to its retention, which it records", async () => {
    await add();
    const refused = [store.db.updateTable("audit").set({ actor_name: "another" }), store.db.deleteFrom("audit")];
    for (const query of refused) await expect(query.execute()).rejects.toThrow("append-only");
    await expect(sql`truncate audit`.execute(store.db)).rejects.toThrow();

    const keeping = (days: number) => ({ ...service(), settings: { auditRetentionDays: days } }) as Service;
    const entry = {
      actor_kind: "token",
      actor_name: "old",
      owner_name: "old",
      action: "read",
      target: "",
      outcome: "refused",
      details: "{}",
    } as const;
    await store.db
      .insertInto("audit")
      .values({ ...entry, time: Date.now() - 10 * 86_400_000 })
      .execute();
    expect([await pruneAudit(keeping(10)), await pruneAudit(keeping(8)), await pruneAudit(keeping(8))]).toEqual([
      false,
      true,
      false,
    ]);
    const { items } = await listAuditRows(store.db, { reach: undefined, outcome: "allowed" }, { limit: 9 });
    expect(items.map(({ action }) => action)).toEqual(["audit.prune", "deployment.request"]);
    await expect(store.db.deleteFrom("audit").execute()).rejects.toThrow("append-only");
  });

  test("a list has the stacks that the model allows, also once they are gone", async () => {
    const labels = { "p/a": { team: "red" }, "p/b": { team: "blue", eu: "" }, "q/c": { team: "red" }, "q/d": {} };
    for (const [id, own] of Object.entries(labels)) await add(id).then(() => mergeLabels(store.db, id, own));
    await forgetStack(store.db, await findStack(store.db, "q/c"));
    const reaches = [
      [],
      [{ selector: "team=red" }],
      [{ selector: "team!=red" }],
      [{ projects: ["q"], selector: "team" }, { selector: "eu,!x" }],
    ];
    for (const reach of reaches) {
      const allowed = Object.keys(labels).filter((id) =>
        reach.some((part) => covers(part as never, { project: id[0], labels: labels[id] })),
      );
      const { items } = await listDeployments(store.db, { reach }, { limit: 9 });
      expect(items.map((row) => row.stack_id).sort()).toEqual(allowed);
      const audited = await listAuditRows(store.db, { reach }, { limit: 9 });
      expect(audited.items.map((row) => row.target).sort()).toEqual(allowed);
    }
  });

  test("a token is found by its value, and not once it is revoked", async () => {
    const settings = { tokens: [] };
    const own = { ...service(), settings, workflows: {} } as unknown as Service;
    const { id, token } = await createToken(own, systemActor("test", ["read"]), { name: "a", scopes: ["read"] });
    expect(await identifyToken(own, token)).toMatchObject({ tokenId: id, grants: [{ scopes: ["read"] }] });
    const made = await createToken(own, await identifyToken(own, token), { name: "b", scopes: ["read"] });
    await revokeToken(own, systemActor("test", ["read"]), id);
    await expect(identifyToken(own, token)).rejects.toThrow("revoked");
    await expect(identifyToken(own, made.token)).rejects.toThrow("This token has been revoked.");

    const { items } = await findAuditEntries(own, systemActor("test", ["admin"]), { target: "b", limit: 10 });
    expect(items).toMatchObject([{ action: "token.create", target: made.id, targetName: "b" }]);
  });

  test("stacks are counted, searched and sorted in every order", async () => {
    for (const id of ["p/b", "p/a_1", "p/c"]) await add(id);
    await store.db.updateTable("stacks").set({ program: "site", resources: 5 }).where("id", "=", "p/c").execute();
    const filter = { reach: undefined };
    const firstBy = async (order) => (await listSortedStacks(store.db, filter, order, { limit: 1 })).items[0].stack;
    const firsts = await Promise.all(["name", "-name", "-program", "-resources", "activity"].map(firstBy));
    expect(firsts).toEqual(["a_1", "c", "c", "c", "b"]);
    expect(await countStacks(store.db, { ...filter, q: "A_" })).toBe(1);
    expect(await readOverview(service(), systemActor("test", ["read"]))).toMatchObject({
      stacks: { all: 3, failed: 0 },
      deployments: { queued: 3, running: 0 },
      versions: [{ program: "site", stacks: 1 }],
    });
  });

  test("a worker's row is renewed in place, and dropped when it has long been silent", async () => {
    const worker = {
      hostname: "h",
      pid: 1,
      site: "s",
      facts: "{}",
      started_at: Date.now(),
    };
    await renewWorker(store.db, worker, 60_000);
    await renewWorker(store.db, worker, -60_000);
    await deleteWorkersSilentFor(store.db, 600_000);
    expect((await listWorkers(store.db)).map((row) => row.counts_until < row.now)).toEqual([true]);
    await deleteWorkersSilentFor(store.db, 1000);
    expect(await listWorkers(store.db)).toEqual([]);
  });

  test("one process takes each turn, and a shorter period counts at once", async () => {
    const other = connect(url);
    const turns = await Promise.all([store.db, other, store.db].map((db) => takeTurn(db, "chore", 3_600_000)));
    await other.destroy();
    expect(turns.filter(Boolean)).toHaveLength(1);
    expect(await takeTurn(store.db, "chore", 5000)).toBe(true);
  });
}
