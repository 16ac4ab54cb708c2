// The server that a runner gives its engine, with this file in the engine's place. It runs on SQLite in the quick
// suite, and on PostgreSQL in the full one. test/proof has the real CLI.
import { sql } from "kysely";
import { gzipSync } from "node:zlib";
import { afterEach, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { limits } from "../../model/limits.js";
import { openStateStore, unpack } from "../../state/packing.js";
import { readCurrentState, readStateVersion } from "../../state/read.js";
import type { StateAccess, WriteAccess } from "../../state/server/access.js";
import { emptyState, pendingCreates, resourcesOf, STACK_TYPE } from "../../state/snapshot.js";
import { endInterruptedUpdate } from "../../state/write.js";
import { Keyring } from "../../store/keyring.js";
import { rotateKey } from "../../store/rotate.js";
import { findHead } from "../../store/state-heads.js";
import { listStateVersions, deleteOldStateVersions } from "../../store/state-versions.js";
import { makeKey } from "./keys.js";
import { openStateRig, type StateRig } from "./state-rig.js";

const thing = (name: string, more: object = {}) => ({
  urn: `urn:pulumi:s::p::mock:index:Thing::${name}`,
  type: "mock:index:Thing",
  custom: true,
  id: name,
  ...more,
});
const stateOf = (...resources) => ({ ...emptyState, deployment: { ...emptyState.deployment, resources } });
const begin = (n: number, name: string) => ({
  ...{ version: 1, kind: 0, sequenceID: 2 * n, operationID: n },
  operation: { type: "creating", resource: thing(name) },
});
const success = (n: number, name: string, more: object = {}) => ({
  ...{ version: 1, kind: 1, sequenceID: 2 * n + 1, operationID: n },
  state: thing(name, more),
});

export function stateSuite(newDatabase: () => Promise<string>) {
  let rig: StateRig;
  let count = 0;

  async function newStack(state?: object) {
    const stack = `p/s${++count}`;
    await rig.createStack(stack, state as never);
    return stack;
  }

  async function startRun(stack: string, writes: Partial<WriteAccess> = {}, more: Partial<StateAccess> = {}) {
    const run = await rig.startRun(stack, writes, more);
    onTestFinished(async () => void (await run.server.close()));
    const { PULUMI_BACKEND_URL: url, PULUMI_ACCESS_TOKEN: token } = run.server.env;
    async function call(method: string, path: string, body?: object, authorization = `token ${token}`) {
      const headers = { authorization, ...(body && { "content-encoding": "gzip" }) };
      const init = { method, headers, body: body && gzipSync(JSON.stringify(body)) };
      const answer = await fetch(`${url}/api/stacks/organization/${path}`, init);
      return { status: answer.status, ...(await answer.json()) };
    }
    return { ...run, call };
  }

  async function startUpdate(stack: string, writes: Partial<WriteAccess> = {}) {
    const run = await startRun(stack, writes);
    const started = await run.call("POST", `${stack}/update/update`, { journalVersion: 2 });
    const write = (action: string, body: object) =>
      run.call("PATCH", `${stack}/update/update/${action}`, body, `update-token ${started.token}`);
    return {
      ...run,
      started,
      write,
      send: (...entries: object[]) => write("journalentries", { entries }),
      async complete() {
        const answer = await write("complete", { status: "succeeded" });
        await run.endRun();
        return answer;
      },
    };
  }

  const idsIn = async (stack: string) => resourcesOf(await readCurrentState(rig.states, stack)).map(({ id }) => id);
  const versionsOf = (stack: string) => listStateVersions(rig.states.db, stack, { limit: 100 });
  const journalOf = (stack: string) =>
    rig.states.db.selectFrom("state_journal").selectAll().where("stack_id", "=", stack).execute();

  describe("a run's state server", () => {
    beforeEach(async () => void (rig = await openStateRig(await newDatabase())));
    afterEach(() => rig.close());

    test("has a write in the store when it answers, in any order and however often it is sent", async () => {
      const stack = await newStack();
      const update = await startUpdate(stack);
      expect(update.started).toMatchObject({ version: 2, journalVersion: 2 });
      await update.send(begin(2, "b"), success(2, "b"));
      expect(await idsIn(stack)).toEqual(["b"]);
      for (let times = 0; times < 2; times++) await update.send(begin(1, "a"), success(1, "a"));
      expect([await update.complete(), await update.complete()]).toEqual([{ status: 200 }, { status: 200 }]);
      expect(await idsIn(stack)).toEqual(["a", "b"]);
      expect(await versionsOf(stack)).toMatchObject([
        { version: 2, status: "succeeded", resources: 2 },
        { version: 1 },
      ]);
      expect(await journalOf(stack)).toEqual([]);
    });

    test("after a crash keeps each finished step and each pending one, and lets no update start before that is settled", async () => {
      const stack = await newStack(stateOf(thing("old")));
      const update = await startUpdate(stack);
      await update.send(begin(1, "a"), success(1, "a"), begin(2, "b"));
      expect(await endInterruptedUpdate(rig.states, stack)).toBe(false);
      expect(await update.server.close()).toEqual({ failure: undefined, leftOpen: true });
      await update.endRun();

      const early = await startUpdate(stack);
      expect(early.started.status).toBe(409);
      await early.endRun();
      expect(await endInterruptedUpdate(rig.states, stack)).toBe(true);
      expect(await idsIn(stack)).toEqual(["a", "old"]);
      expect(pendingCreates(await readCurrentState(rig.states, stack))).toEqual([thing("b")]);
      expect((await versionsOf(stack))[0].status).toBe("interrupted");
    });

    test("goes on writing past its deadline, for as long as nobody has taken it over", async () => {
      const stack = await newStack();
      const update = await startUpdate(stack);
      await update.expireLease();
      expect((await update.send(begin(1, "a"), success(1, "a"))).status).toBe(200);
      expect(await idsIn(stack)).toEqual(["a"]);
    });

    test.for([true, false])(
      "keeps the result of a create that ends after a takeover (journal: %s)",
      async (journal) => {
        const stack = await newStack();
        const update = await startUpdate(stack, { journal });
        const pending = { deployment: { pending_operations: [begin(1, "a").operation] } };
        await (journal ? update.send(begin(1, "a")) : update.write("checkpoint", pending));
        await update.endRun();
        expect(update.server.awaitsCreate).toBe(true);
        await (journal ? update.send(success(1, "a"), begin(2, "b")) : update.write("checkpoint", stateOf(thing("a"))));
        expect(update.lateResults.map(({ packed }) => unpack(rig.states, stack, packed))).toEqual([thing("a")]);
        expect([update.server.awaitsCreate, await idsIn(stack)]).toEqual([false, []]);
      },
    );

    test.for([
      { gone: [0, 1, 2], kept: 4 },
      { gone: [3], kept: 4 },
      { gone: [0, 1], kept: 2 },
    ])("stores a guarded refresh that finds $gone gone only if that can be believed", async ({ gone, kept }) => {
      const other = thing("other", { protect: true, provider: "urn:pulumi:s::p::pulumi:providers:mock::other::1" });
      const provider = {
        urn: "urn:pulumi:s::p::pulumi:providers:mock::other",
        type: "pulumi:providers:mock",
        custom: true,
        id: "1",
      };
      const stack = await newStack(stateOf(provider, thing("a"), thing("b"), thing("c"), other));
      const update = await startUpdate(stack, { guardsRefresh: true });
      await update.send(
        ...gone.map((index) => ({ version: 1, kind: 3, sequenceID: index, operationID: index, removeOld: index + 1 })),
      );
      expect(await idsIn(stack)).toHaveLength(5);
      const { status } = await update.send(begin(10, "a"));
      expect([status, (await idsIn(stack)).length - 1]).toEqual([kept === 4 ? 422 : 200, kept]);
      expect((await update.server.close()).failure?.code).toBe(kept === 4 ? "resources_gone" : undefined);
    });

    test("at the limit of its size begins no create, keeps those in flight, and still deletes", async () => {
      const { stateBytes } = limits;
      Object.assign(limits, { stateBytes: 1000 });
      onTestFinished(() => void Object.assign(limits, { stateBytes }));
      const stack = await newStack();
      const update = await startUpdate(stack);
      await update.send(begin(1, "a"), begin(2, "b"));
      const large = { outputs: { text: "x".repeat(1000) } };
      expect((await update.send(success(1, "a", large), begin(3, "c"))).status).toBe(422);
      expect((await update.send(success(2, "b"))).status).toBe(200);
      await update.complete();
      expect(await update.server.close()).toMatchObject({ failure: { code: "state_too_large" }, leftOpen: false });
      expect([await idsIn(stack), pendingCreates(await readCurrentState(rig.states, stack))]).toEqual([["a", "b"], []]);

      const deleting = { ...begin(1, "a"), operation: { type: "deleting", resource: thing("a", large) } };
      expect((await (await startUpdate(stack)).send(deleting)).status).toBe(200);
    });

    test("makes no version of a state that has not changed", async () => {
      const stack = await newStack(stateOf(thing("a"), thing("b")));
      const update = await startUpdate(stack);
      await update.send({ ...success(1, "b"), removeOld: 1 }, { ...success(2, "a"), removeOld: 0 });
      expect((await update.complete()).status).toBe(200);
      expect([await versionsOf(stack), await journalOf(stack)]).toMatchObject([[{ version: 1 }], []]);
    });

    test("writes nothing after a takeover", async () => {
      const writes = {
        journalentries: { entries: [success(1, "a")] },
        checkpoint: stateOf(thing("a")),
        complete: { status: "succeeded" },
      };
      for (const [action, body] of Object.entries(writes)) {
        const stack = await newStack();
        const update = await startUpdate(stack);
        await update.endRun();
        expect(await update.write(action, body)).toMatchObject({
          status: 422,
          message: expect.stringContaining("lost its lease"),
        });
        expect([await idsIn(stack), (await versionsOf(stack))[0].status]).toEqual([[], "running"]);
        expect((await update.server.close()).failure?.code).toBe("engine_lost");
      }
      for (const [by, path] of [
        ["import", "import"],
        ["update", "update/update"],
      ] as const) {
        const stack = await newStack();
        const run = await startRun(stack, { by });
        await run.endRun();
        expect((await run.call("POST", `${stack}/${path}`, { ...stateOf(), journalVersion: 1 })).status).toBe(422);
        expect(await versionsOf(stack)).toHaveLength(1);
      }
    });

    test.for([
      [{ kind: 99 }, "the kind 99"],
      [{ version: 3 }, "the version 3"],
      [{ moveOld: 0 }, 'the field "moveOld"'],
    ] as const)("stops at an entry with %o, and keeps the steps before it", async ([odd, named]) => {
      const stack = await newStack();
      const update = await startUpdate(stack);
      const { status, message } = await update.send(success(1, "a"), { ...success(2, "b"), ...odd }, success(3, "c"));
      expect([status, message]).toEqual([422, expect.stringContaining(`${named}, which Stackyard does not know`)]);
      expect((await update.send(success(4, "d"))).status).toBe(422);
      expect((await update.complete()).status).toBe(422);
      expect(await idsIn(stack)).toEqual(["a"]);
      expect(await update.server.close()).toMatchObject({ failure: { message }, leftOpen: true });
    });

    test.for([
      [success(1, "a", { dependencies: [thing("missing").urn] }), "which does not come before it"],
      [{ ...success(1, "a"), removeOld: 7 }, "refers to resource 7"],
    ] as const)("keeps a journal whose replay is not sound, and starts no update on it (%#)", async ([entry, flaw]) => {
      const stack = await newStack(stateOf(thing("old")));
      const update = await startUpdate(stack);
      await update.send(entry);
      expect((await update.complete()).message).toContain(flaw);
      expect(await journalOf(stack)).toHaveLength(1);

      const next = await startUpdate(stack);
      expect(next.started.message).toContain("Restore an earlier version of it.");
      expect((await next.server.close()).failure?.code).toBe("state_damaged");
      await next.endRun();
      const restore = await startRun(stack, { by: "import" });
      await restore.call("POST", `${stack}/import`, await readStateVersion(rig.states, stack, 1));
      expect([await idsIn(stack), (await findHead(rig.states.db, stack))?.flaw]).toEqual([["old"], null]);
    });

    test("refuses an update that would keep nothing, since it has no journal and skips checkpoints", async () => {
      const stack = await newStack();
      const run = await startRun(stack);
      expect(run.server.env.PULUMI_SKIP_CHECKPOINTS).toBe("true");
      expect((await run.call("POST", `${stack}/update/update`, {})).message).toContain("offers no journal");
    });

    test("takes whole checkpoints from an older CLI, and keeps one version of them", async () => {
      const stack = await newStack();
      const update = await startUpdate(stack, { journal: false });
      expect([update.started.journalVersion, update.server.env.PULUMI_SKIP_CHECKPOINTS]).toEqual([0, undefined]);
      await update.write("checkpoint", stateOf(thing("a")));
      expect(await idsIn(stack)).toEqual(["a"]);
      await update.write("checkpoint", stateOf(thing("a"), thing("b")));
      await update.complete();
      expect([await idsIn(stack), (await versionsOf(stack)).length]).toEqual([["a", "b"], 2]);
    });

    test("opens its own stack and the outputs of others, and nothing else", async () => {
      const root = { urn: `urn:pulumi:s::p::${STACK_TYPE}::p-s`, type: STACK_TYPE, outputs: { url: "shared" } };
      const [own, other] = [await newStack(), await newStack(stateOf(root, thing("private")))];
      const { call, complete } = await startUpdate(own);
      expect((await call("GET", `${other}/export`)).deployment.resources).toEqual([{ ...root, custom: false }]);
      const answers = [
        await call("GET", `${own}/export`, undefined, "token another"),
        await call("GET", `${other}/export/1`),
        await call("POST", `${other}/import`, stateOf()),
        await call("POST", `${other}/update`, {}),
        await call("DELETE", other),
        // A program has the run's token, and not the update's.
        await call("PATCH", `${own}/update/update/checkpoint`, stateOf(thing("planted"))),
        await call("POST", `${own}/update/update`, { journalVersion: 1 }),
        await call("POST", `${own}/import`, stateOf(thing("planted"))),
        await call("DELETE", own),
      ];
      expect(answers.map(({ status }) => status)).toEqual([401, 403, 403, 403, 403, 403, 403, 403, 404]);
      await complete();
      expect([await idsIn(own), await idsIn(other)]).toEqual([[], [undefined, "private"]]);

      const strict = await startRun(own, {}, { writes: undefined });
      expect((await strict.call("POST", `${own}/update/update`, { journalVersion: 1 })).status).toBe(403);
    });

    test("prunes old versions, but neither the newest few nor the present one", async () => {
      const stack = await newStack();
      for (const name of ["a", "b", "c", "d"]) {
        const update = await startUpdate(stack);
        await update.send(success(1, name));
        await update.complete();
      }
      const left = async (time: number, keep: number) => {
        while (await deleteOldStateVersions(rig.states.db, time, keep));
        return (await versionsOf(stack)).map(({ version }) => version);
      };
      expect(await left(0, 1)).toEqual([5, 4, 3, 2, 1]);
      expect(await left(Date.now() + 1000, 3)).toEqual([5, 4, 3]);
      await startUpdate(stack);
      expect(await left(Date.now() + 1000, 1)).toEqual([6, 5]);
    });

    test("counts a version's age from its replacement, and never prunes that of the last good up", async () => {
      const stack = await newStack();
      for (const [name, status] of Object.entries({ good: "succeeded", b: "failed", c: "failed", d: "failed" })) {
        const update = await startUpdate(stack);
        await update.send(success(1, name));
        await update.write("complete", { status });
        await update.endRun();
      }
      const versions = rig.states.db.updateTable("state_versions").where("stack_id", "=", stack);
      await versions.where("version", "<=", 3).set({ ended_at: 1 }).execute();
      const left = async (time: number) => {
        while (await deleteOldStateVersions(rig.states.db, time, 1));
        return (await versionsOf(stack)).map(({ version }) => version);
      };
      expect(await left(2)).toEqual([5, 4, 3, 2]);
      expect(await left(Date.now() + 1000)).toEqual([5, 2]);
    });

    test("encrypts all that it stores for its stack, and an update goes on through a rotation of the key", async () => {
      const [stack, other] = [await newStack(stateOf(thing("old"))), await newStack()];
      const update = await startUpdate(stack);
      await update.send(success(1, "a"));
      const sealed = await sql<{ data: string }>`select data from state_versions where data is not null
        union all select data from state_journal union all select outputs from state_heads`.execute(rig.states.db);
      expect(sealed.rows.filter(({ data }) => !data.startsWith("v1."))).toEqual([]);

      const [{ db }, key] = [rig.store, makeKey()];
      await rotateKey({ db, keys: new Keyring(key, [rig.key]) });
      await update.send(success(2, "b"));
      await update.complete();
      const rotated = await openStateStore({ db, keys: new Keyring(key) });
      expect(resourcesOf(await readCurrentState(rotated, stack)).map(({ id }) => id)).toEqual(["a", "b", "old"]);
      expect(rotated.stateKeys.currentId).not.toBe(rig.states.stateKeys.currentId);
      await expect(openStateStore(rig.store)).rejects.toMatchObject({ code: "encryption_key" });

      await sql`update state_versions set data = (select data from state_versions where stack_id = ${stack} and version = 1)
        where stack_id = ${other}`.execute(db);
      await expect(readCurrentState(rotated, other)).rejects.toThrow();
    });
  });
}
