// When a rollout lets its next wave start. The store is real, and the test ends each deployment in the engine's place.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { afterAll, beforeAll, expect, test } from "vitest";
import { failure } from "../../model/deployments/status.js";
import type { ErrorCode } from "../../model/errors.js";
import { systemActor } from "../../model/identity/actor.js";
import { rolloutRequestSchema } from "../../model/rollouts/rollout.js";
import { emptySpec } from "../../model/stacks/spec.js";
import { loadSettings } from "../../server/settings.js";
import { closeService, openService } from "../../service/open.js";
import { advanceRollout } from "../../service/rollouts/advance.js";
import { readRollout } from "../../service/rollouts/read.js";
import { requestRollout } from "../../service/rollouts/requests.js";
import type { Service } from "../../service/service.js";
import { setAllPaused } from "../../service/stacks/pause.js";
import { makeKey } from "../support/keys.js";
import { endDeployment } from "../support/stand-in.js";
import { tempDir } from "../support/yard.js";

const dir = tempDir();
const stacks = ["a", "b", "c", "d", "e", "f"].map((name) => ({ id: `shop/${name}`, project: "shop", stack: name }));
const actor = systemActor("test", ["read", "deploy"]);
/** The rollouts that have been signalled. */
const woken: string[] = [];
let service: Service;

beforeAll(async () => {
  const env = {
    STACKYARD_DATABASE_URL: join(dir, "store.db"),
    STACKYARD_ENCRYPTION_KEY: makeKey(),
    STACKYARD_PROGRAMS: dir,
  };
  mkdirSync(join(dir, "site"));
  writeFileSync(join(dir, "site", "Pulumi.yaml"), "name: shop\nruntime: yaml\n");
  const workflows = {
    wakeRollout: async (id) => woken.push(id),
    wakeStack: async () => undefined,
    close: async () => undefined,
  };
  service = await openService(await loadSettings({}, env), workflows as never, pino({ level: "silent" }));
  const { db, keys } = service.store;
  const rows = stacks.map((stack) => ({
    ...stack,
    listed: 1,
    program: "site",
    spec: keys.seal({ ...emptySpec, program: "site" }, stack.id),
  }));
  await db.insertInto("stacks").values(rows).execute();
  // Paused, no stack's workflow is started, so Temporal is not needed.
  await setAllPaused(service, actor, true);
});
afterAll(() => closeService(service).then(() => rmSync(dir, { recursive: true })));

/** Runs a rollout until it stops, and gives it with the most deployments that it had at once. */
async function play(request: object, failures: Record<string, ErrorCode> = {}) {
  const plan = rolloutRequestSchema.parse({ project: "shop", waves: [2, "100%"], maxFailures: 5, ...request });
  const { id } = await requestRollout(service, actor, plan);
  const unfinished = service.store.db
    .selectFrom("deployments")
    .select(["id", "stack_id"])
    .where("status", "=", "queued");
  let most = 0;
  while (true) {
    woken.length = 0;
    await advanceRollout(service, id);
    const queued = await unfinished.execute();
    if (queued.length === 0) return { ...(await readRollout(service, actor, id)), most };
    most = Math.max(most, queued.length);
    const code = failures[queued[0].stack_id];
    await endDeployment(service, queued[0].id, code ? failure(code, "planned") : null);
    expect(woken).toEqual([id]);
  }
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
