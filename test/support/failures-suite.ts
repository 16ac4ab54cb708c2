// The queries about failures, which run on SQLite in the quick suite and on PostgreSQL in the full one.
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { failure } from "../../model/deployments/status.js";
import { systemActor } from "../../model/identity/actor.js";
import { emptySpec } from "../../model/stacks/spec.js";
import { enqueue } from "../../service/deployments/queue.js";
import type { Service } from "../../service/service.js";
import { transact } from "../../service/transaction.js";
import { distributeNotifications, renewSubscriptions } from "../../service/webhooks/subscriptions.js";
import { listDeployments } from "../../store/deployments.js";
import { findLaterUpdate, listCauses, listRetriable } from "../../store/failures.js";
import { Keyring } from "../../store/keyring.js";
import { fillInErrorColumns } from "../../store/migrations/format-11-failures.js";
import { listStackIds } from "../../store/stack-lists.js";
import { lockStack } from "../../store/stacks.js";
import { openStore, type Store } from "../../store/store.js";
import { makeKey } from "./keys.js";
import { endDeployment } from "./stand-in.js";

export function failuresSuite(freshUrl: () => Promise<string>) {
  describe("failures", () => {
    let store: Store;
    beforeEach(async () => void (store = await openStore(await freshUrl(), new Keyring(makeKey()))));
    afterEach(() => store.db.destroy());

    const service = () => ({ store, workflows: { wakeStack: async () => undefined } }) as unknown as Service;
    const up = { actor: systemActor("test"), operation: "up", origin: "api", spec: emptySpec } as const;
    const queue = async (stack: string) =>
      (await transact(service(), async (tx) => enqueue(tx, await lockStack(tx.db, stack), up))).id;
    async function fail(stack: string, error = failure("resource_failed", `"${stack}" is 100% FULL\0`)) {
      const id = await queue(stack);
      await endDeployment(service(), id, error);
      return id;
    }

    test("are grouped, searched and picked for a retry, also those from before the upgrade", async () => {
      const { db } = store;
      const ids = [await fail("p/a"), await fail("p/b")];
      await fail("p/c", failure("timeout", "1000 full"));
      await fail("p/d", failure("cancelled", "Cancelled on request."));
      const later = await queue("p/b");

      const columns = db.selectFrom("deployments").select(["cause", "error_text"]).orderBy("n");
      const recorded = await columns.execute();
      await db.updateTable("deployments").set({ cause: null, error_text: null }).execute();
      await fillInErrorColumns(db);
      expect(await columns.execute()).toEqual(recorded);

      const { items } = await listCauses(db, {}, { limit: 5 });
      expect(items).toMatchObject([{ count: 2, destroys: 0, since: expect.any(Number) }, { count: 1 }]);
      const { cause } = items[0];
      expect(await listStackIds(db, { cause })).toEqual(["p/a", "p/b"]);
      expect(await listRetriable(db, { cause })).toMatchObject([
        { id: ids[0], later_update: null, retried_by: null },
        { id: ids[1], later_update: later },
      ]);
      expect(await findLaterUpdate(db, ids[1], "rol_other")).toBe(later);
      const search = { error: "100% full", since: "2020-01-01T00:00:00Z", until: "2999-01-01T00:00:00Z" };
      for (const filter of [search, { cause, actor: "test" }]) {
        const found = await listDeployments(db, filter, { limit: 5 });
        expect(found.items.map(({ id }) => id)).toEqual(ids.toReversed());
      }
    });

    test("that several workers distribute at once make one message and one summary", async () => {
      const { db } = store;
      await renewSubscriptions(db, [{ name: "chat", isChat: true, events: ["deployment.finished"] }]);
      const distribute = () => Promise.all([1, 2, 3].map(() => distributeNotifications(db)));
      await Promise.all([..."abcdef"].map((name) => fail(`p/${name}`).then(distribute)));
      await db.updateTable("bursts").set({ last_at: 0 }).execute();
      await distribute();
      const sent = await db.selectFrom("outbox").select("body").orderBy("n").execute();
      expect(sent.map(({ body }) => JSON.parse(body))).toMatchObject([
        { type: "deployment.finished" },
        { type: "burst.ended", data: { failures: 6 } },
      ]);
    });
  });
}
