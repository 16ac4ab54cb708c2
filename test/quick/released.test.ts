// What earlier releases left with their users must work in this one. test/fixtures/record.ts makes the recordings.
import { Worker } from "@temporalio/worker";
import { DeterminismViolationError } from "@temporalio/workflow";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { deploymentSchema } from "../../model/deployments/deployment.js";
import { systemActor } from "../../model/identity/actor.js";
import { settingsSchema } from "../../model/settings.js";
import { headOf } from "../../service/deployments/queue.js";
import { findDeployments } from "../../service/deployments/read.js";
import { findOrphans } from "../../service/orphans/requests.js";
import { findRollouts } from "../../service/rollouts/read.js";
import { toStack } from "../../service/stacks/views.js";
import { openStateStore } from "../../state/packing.js";
import { readCurrentState } from "../../state/read.js";
import { readEvents } from "../../store/events.js";
import { Keyring } from "../../store/keyring.js";
import { newestFormat } from "../../store/migrate.js";
import { rotateKey } from "../../store/rotate.js";
import { getStack } from "../../store/stacks.js";
import { openStore } from "../../store/store.js";
import { recordedKey } from "../fixtures/recorded-key.js";
import { makeKey } from "../support/keys.js";
import { root } from "../support/service.js";
import { quietenTemporal } from "../support/temporal-runtime.js";
import { tempDir } from "../support/yard.js";

const recorded = join(root, "test", "fixtures", "recorded");
quietenTemporal();

const firstWorkflows = ["stack", "deployment", "deploy", "rollout", "driftCheck", "revealOutputs"];

describe.for(readdirSync(recorded))("the recording %s", (name) => {
  const first = name === "format-1";
  const hasChecks = Number(name.replace("format-", "")) >= 11;
  const read = (file: string) => gunzipSync(readFileSync(join(recorded, name, file)));

  test("has histories of every workflow, which replay or can be started again", async () => {
    const histories = JSON.parse(read("histories.json.gz").toString());
    const types = histories.map(
      ({ history }) => history.events[0].workflowExecutionStartedEventAttributes.workflowType.name,
    );
    expect(new Set(types)).toEqual(
      new Set([...firstWorkflows, ...(first ? [] : ["exportState"]), ...(hasChecks ? ["checks"] : [])]),
    );
    const results = [];
    const workflowBundle = { codePath: join(root, "dist", "workflow-bundle.js") };
    for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, histories))
      results.push({ workflowId, error });
    // The sweep starts those again that the store knows of, as test/full/upgrade.test.ts shows. The newest recording
    // replays whole, so that a change which restarts running workflows is a decision.
    const isNewest = name === `format-${newestFormat}`;
    const isStartedAgain = ({ workflowId, error }) =>
      !isNewest && /^(stack|deployment|rollout)\//.test(workflowId) && error instanceof DeterminismViolationError;
    expect([results.length, results.filter((one) => one.error && !isStartedAgain(one))]).toEqual([
      histories.length,
      [],
    ]);
  });

  test("has a store that opens whole", async ({ onTestFinished }) => {
    const dir = tempDir();
    writeFileSync(join(dir, "store.db"), read("store.db.gz"));
    const store = await openStore(join(dir, "store.db"), new Keyring(makeKey(), [recordedKey]));
    onTestFinished(() => store.db.destroy().then(() => rmSync(dir, { recursive: true })));

    // A rotation opens every encrypted value, and leaves none that needs the old key.
    expect(await rotateKey(store)).toBeGreaterThan(20);
    const tables = await store.db.introspection.getTables();
    const rows = await Promise.all(
      tables.map(({ name }) =>
        store.db
          .selectFrom(name as "flags")
          .selectAll()
          .execute(),
      ),
    );
    expect(JSON.stringify(rows)).not.toContain(`v1.${new Keyring(recordedKey).currentId}.`);

    const reader = systemActor("reader", ["read"]);
    expect(await toStack(store, reader, await getStack(store.db, "shop/acme"), true)).toMatchObject({
      ...{ inputs: { pin: "recorded-pin", tag: "v2" }, secrets: { password: "recorded-password" } },
      ...{ labels: { tier: "free" }, outputs: { count: 1 }, queued: 1 },
    });
    const service = { store, settings: settingsSchema.parse({}) } as never;
    const { items } = await findDeployments(service, reader, { limit: 100 });
    const deployments = items.map((item) => deploymentSchema.parse(item));
    expect(new Set(deployments.map(({ status }) => status))).toEqual(
      new Set(["queued", "awaiting_approval", "succeeded", "failed", "cancelled"]),
    );
    expect(deployments.filter(({ status, cause }) => (status === "failed") !== (cause !== null))).toEqual([]);
    const stored = await store.db.selectFrom("deployments").selectAll().execute();
    expect(stored.filter((row) => row.actor.grants.length !== 1)).toEqual([]);
    expect((await headOf(store.db, "shop/acme"))?.operation).toBe("destroy");
    expect(JSON.stringify(await readEvents(store.db, deployments.at(-1)?.id ?? "", 0, "log"))).toContain("2 created");
    expect((await findOrphans(service, reader, { limit: 10 })).items).toMatchObject([{ stack: "lost" }]);
    expect((await findRollouts(service, reader, { limit: 10 })).items).toMatchObject([{ status: "succeeded" }]);
    if (!["format-1", "format-4", "format-5"].includes(name)) {
      const state = await readCurrentState(await openStateStore(store), "shop/stored");
      expect(state?.deployment?.resources?.at(-1)).toMatchObject({ inputs: { tag: "v2" } });
    }
    const checked = deployments.filter(({ hooks, checks }) => hooks.length + checks.length > 0);
    const passed = {
      hooks: [{ name: "migrate", status: "succeeded" }],
      checks: [{ name: "answers", status: "passed" }],
    };
    expect(checked).toMatchObject(hasChecks ? [passed] : []);
    const count = (table: string) => rows[tables.findIndex((each) => each.name === table)].length;
    expect(["shared_values", "freezes"].map(count)).toEqual(first ? [0, 0] : [1, 1]);
    expect(["tokens", "signing_keys", "audit"].every(count)).toBe(!["format-1", "format-4"].includes(name));
  });
});
