// The store's tests, which run on SQLite in the quick suite and on PostgreSQL in the full one.
import { sql } from "kysely";
import { afterEach, beforeEach, expect, test } from "vitest";
import type { EventBody } from "../../model/deployment.js";
import { connect } from "../../store/connect.js";
import { appendEvents, pruneBefore, readEvents } from "../../store/events.js";
import { failure, finalize, requestStop } from "../../store/finish.js";
import { takeTurn } from "../../store/flags.js";
import { Keyring, makeKey } from "../../store/keyring.js";
import { enqueue, headOf, type NewDeployment } from "../../store/queue.js";
import { rotateKey } from "../../store/rotate.js";
import { findStack, getDeployment, lockStack, updateDeployment, withDeployment } from "../../store/rows.js";
import { claimRun, endRun, findRun, renewRun, writeBatch, type Claim } from "../../store/runs.js";
import { openStore, type Store } from "../../store/store.js";
import { output } from "./process.js";
import { root } from "./service.js";
import { until } from "./until.js";

export function storeSuite(freshUrl: () => Promise<string>) {
  const key = makeKey();
  let [url, store]: [string, Store] = ["", undefined as never];
  beforeEach(async () => void (store = await openStore((url = await freshUrl()), new Keyring(key))));
  afterEach(() => store.db.destroy());

  const add = (stack = "p/s", fields: Partial<NewDeployment> = {}) =>
    store.db.transaction().execute(async (trx) =>
      enqueue(trx, await lockStack(trx, stack), {
        operation: "up",
        source: "api",
        requested_by: "t",
        options: {},
        ...fields,
      }),
    );
  async function running(stack = "p/s") {
    const row = await add(stack);
    await updateDeployment(store.db, row, { status: "running" });
    return row.id;
  }
  const claimOf = (id: string, more: Partial<Claim> = {}): Claim => ({
    ...{ key: `${id}/up/0`, deploymentId: id, step: "up", site: "here", slots: 9, after: 0, takeoverMs: 60_000 },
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
    const env = { URL: await freshUrl(), KEY: key };
    const opened = await Promise.all(
      [1, 2, 3, 4].map(() => output(process.execPath, ["--input-type=module", "-e", script], { env })),
    );
    expect(opened).toEqual(Array(4).fill("open\n"));
  });

  test("a store of a later format is refused", async () => {
    await sql`insert into formats (version) values (999)`.execute(store.db);
    await expect(openStore(url, new Keyring(key))).rejects.toThrow(/format 999/);
  });

  test("concurrent requests get one order, in which only repairs and rollbacks go first", async () => {
    const rows = await Promise.all(Array.from({ length: 20 }, () => add()));
    expect(rows.map(({ sequence }) => sequence).sort((a, b) => a - b)).toEqual(rows.map((_, index) => index + 1));
    const [rollback, unlock] = [await add("p/s", { source: "rollback" }), await add("p/s", { operation: "unlock" })];
    for (const expected of [unlock, rollback, ...rows.sort((a, b) => a.sequence - b.sequence)]) {
      expect((await headOf(store.db, "p/s"))?.id).toBe(expected.id);
      await requestStop(store, expected.id, "cancel");
    }
    expect(await headOf(store.db, "p/s")).toBeNull();
  });

  test("a final status is written once", async () => {
    const id = await running();
    const end = (error) =>
      withDeployment(store.db, id, (db, row, stack) => finalize({ ...store, db }, row, stack, error));
    await Promise.all([end(null), end(failure("timeout", "late")), end(failure("cancelled", "stopped"))]);
    const statuses = (await readEvents(store.db, id, 1)).filter(({ type }) => type === "status");
    expect(statuses).toMatchObject([{ data: { status: (await getDeployment(store.db, id)).status } }]);
  });

  test("one runner wins a key, and no other starts until the run has ended", async () => {
    const id = await running();
    const answers = await Promise.all(["a", "b", "c", "d"].map((marker) => claim(claimOf(id), marker)));
    expect(answers.toSorted()).toEqual(["claimed", "refused", "refused", "refused"]);
    const next = claimOf(id, { key: `${id}/up/1`, after: 1 });
    expect(await claim(next)).toBe("refused");
    // Before its deadline, nobody on another host may take it for dead.
    await endRun(store.db, claimOf(id), { outcome: "lost", clean: false }, true);
    expect((await findRun(store.db, claimOf(id).key))?.result).toBeNull();

    await endRun(store.db, claimOf(id), { outcome: "failed", clean: true });
    expect(await claim({ ...next, after: 0 })).toBe("refused");
    expect(await claim(next)).toBe("claimed");
    expect(await claim(claimOf(await running("p/other"), { slots: 1 }))).toBe("refused");
  });

  test("a run past its deadline cannot renew, and leaves its stack owed a repair", async () => {
    const id = await running();
    const job = claimOf(id, { takeoverMs: 1 });
    await claim(job);
    await until(() => findRun(store.db, job.key).then((run) => run && run.now > run.deadline_at));
    expect(await renewRun(store.db, job.key, 60_000)).toBe(false);
    await endRun(store.db, job, { outcome: "lost", clean: false }, true);
    await endRun(store.db, job, { outcome: "succeeded", clean: true });
    expect(JSON.parse((await findRun(store.db, job.key))?.result ?? "").outcome).toBe("lost");
    expect(await claim(claimOf(id, { key: "next", after: 1 }))).toBe("refused");
    expect(await claim(claimOf(id, { key: "mend", after: 1, step: "repair" }))).toBe("claimed");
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
    const [old, queued] = [await add("p/s", { intent: "sealed" }), await add("p/s", { intent: "sealed" })];
    await requestStop(store, old.id, "cancel");
    expect([await pruneBefore(store.db, 1), await pruneBefore(store.db, Date.now() + 1000)]).toEqual([0, 1]);
    expect(await getDeployment(store.db, old.id)).toMatchObject({ status: "cancelled", intent: null });
    expect([await readEvents(store.db, old.id, 0), await readEvents(store.db, queued.id, 0)]).toMatchObject([
      [],
      [{ seq: 1 }],
    ]);
  });

  test("the key rotates, and a wrong or missing one is refused with nothing changed", async () => {
    const sealed = store.keys.seal({ password: "planted" }, "p/s");
    const { id } = await add("p/s", { intent: sealed, spec: sealed });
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

  test("one process takes each turn", async () => {
    const other = connect(url);
    const turns = await Promise.all([store.db, other, store.db].map((db) => takeTurn(db, "chore", 1e15)));
    await other.destroy();
    expect(turns.filter(Boolean)).toHaveLength(1);
  });
}
