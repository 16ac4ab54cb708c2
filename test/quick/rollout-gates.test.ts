// When a rollout lets its next wave start. The store is real, and the test ends each deployment in the engine's place.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { afterAll, beforeAll, expect, test } from "vitest";
import { loadSettings } from "../../cli/settings.js";
import { advanceRollout } from "../../client/rollouts/advance.js";
import { insertRollout } from "../../client/rollouts/create.js";
import { closeServices, openServices, type Services } from "../../client/services.js";
import type { ErrorCode } from "../../model/errors.js";
import { rolloutRequestSchema } from "../../model/rollout.js";
import { emptySpec } from "../../model/spec.js";
import { failure, finalize } from "../../store/finish.js";
import { setFlag } from "../../store/flags.js";
import { makeKey } from "../../store/keyring.js";
import { getRollout, toRollout } from "../../store/rollouts.js";
import { withDeployment } from "../../store/rows.js";
import { tempDir } from "../support/yard.js";

const dir = tempDir();
const stacks = ["a", "b", "c", "d", "e", "f"].map((name) => ({ id: `shop/${name}`, project: "shop", stack: name }));
let services: Services;

beforeAll(async () => {
  const env = {
    STACKYARD_DATABASE_URL: join(dir, "store.db"),
    STACKYARD_ENCRYPTION_KEY: makeKey(),
    STACKYARD_PROGRAMS: dir,
  };
  mkdirSync(join(dir, "site"));
  writeFileSync(join(dir, "site", "Pulumi.yaml"), "name: shop\nruntime: yaml\n");
  services = await openServices(await loadSettings({}, env), pino({ level: "silent" }));
  const { db, keys } = services.store;
  const rows = stacks.map((stack) => ({
    ...stack,
    listed: 1,
    program: "site",
    spec: keys.seal({ ...emptySpec, program: "site" }, stack.id),
  }));
  await db.insertInto("stacks").values(rows).execute();
  // Paused, no stack's workflow is started, so Temporal is not needed.
  await setFlag(db, "paused", "true");
});
afterAll(() => closeServices(services).then(() => rmSync(dir, { recursive: true })));

/** Runs a rollout until it stops, and gives it with the most deployments that it had at once. */
async function play(request: object, failures: Record<string, ErrorCode> = {}) {
  const { store } = services;
  const plan = rolloutRequestSchema.parse({ project: "shop", waves: [2, "100%"], maxFailures: 5, ...request });
  const { id } = await insertRollout(store, { plan, stacks, patch: {}, caller: { name: "test", scopes: [] } });
  let most = 0;
  while ((await advanceRollout(services, id))?.sleepMs === 0) {
    const queued = await store.db
      .selectFrom("deployments")
      .select(["id", "stack_id"])
      .where("status", "=", "queued")
      .execute();
    most = Math.max(most, queued.length);
    for (const { id, stack_id } of queued.slice(0, 1)) {
      const error = failures[stack_id] ? failure(failures[stack_id], "planned") : null;
      await withDeployment(store.db, id, (db, row, stack) => finalize({ ...store, db }, row, stack, error));
    }
  }
  return { ...(await toRollout(store.db, await getRollout(store.db, id))), most };
}

test("a failed health gate holds back the next wave, whatever the budget", async () => {
  expect(await play({}, { "shop/a": "unhealthy" })).toMatchObject({
    status: "halted",
    reason: "wave 1 did not pass its health gates",
    counts: { pending: 4 },
  });
});

test("so does a wave in which nothing succeeded, but not other failures within the budget", async () => {
  expect(await play({}, { "shop/a": "timeout", "shop/b": "locked" })).toMatchObject({
    status: "halted",
    counts: { pending: 4 },
  });
  expect(await play({}, { "shop/a": "timeout" })).toMatchObject({
    status: "failed",
    counts: { succeeded: 5, failed: 1 },
  });
});

test("a soak holds back the next wave, and maxParallel bounds a wave", async () => {
  expect(await play({ soakSeconds: 3600 })).toMatchObject({
    status: "soaking",
    soakUntil: expect.any(String),
    counts: { succeeded: 2, pending: 4 },
  });
  expect(await play({ maxParallel: 3 })).toMatchObject({ status: "succeeded", most: 3 });
});
