// What earlier releases left with their users must work in this one. test/fixtures/record.ts makes the recordings.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { DefaultLogger, Runtime, Worker } from "@temporalio/worker";
import { describe, expect, test } from "vitest";
import { deploymentSchema } from "../../model/deployment.js";
import { settingsSchema } from "../../model/settings.js";
import { listDeployments, toDeployment } from "../../store/deployment-views.js";
import { readEvents } from "../../store/events.js";
import { Keyring, makeKey } from "../../store/keyring.js";
import { listOrphans } from "../../store/orphans.js";
import { headOf } from "../../store/queue.js";
import { listRollouts } from "../../store/rollouts.js";
import { rotateKey } from "../../store/rotate.js";
import { describeStack } from "../../store/stack-views.js";
import { openStore } from "../../store/store.js";
import { recordedKey } from "../fixtures/recorded-key.js";
import { root } from "../support/service.js";
import { tempDir } from "../support/yard.js";

const recorded = join(root, "test", "fixtures", "recorded");
Runtime.install({ logger: new DefaultLogger("ERROR") });

describe.for(readdirSync(recorded))("the recording %s", (name) => {
  const read = (file: string) => gunzipSync(readFileSync(join(recorded, name, file)));

  test("has histories of every workflow, and they replay", async () => {
    const histories = JSON.parse(read("histories.json.gz").toString());
    const types = histories.map(
      ({ history }) => history.events[0].workflowExecutionStartedEventAttributes.workflowType.name,
    );
    expect(new Set(types)).toEqual(
      new Set(["stack", "deployment", "deploy", "rollout", "driftCheck", "revealOutputs"]),
    );
    const results = [];
    const workflowBundle = { codePath: join(root, "dist", "workflow-bundle.js") };
    for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, histories))
      results.push({ workflowId, error });
    expect([results.length, results.filter(({ error }) => error)]).toEqual([histories.length, []]);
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

    expect(await describeStack(store, "shop/acme", true)).toMatchObject({
      ...{ inputs: { pin: "recorded-pin", tag: "v2" }, secrets: { password: "recorded-password" } },
      ...{ labels: { tier: "free" }, outputs: { count: 1 }, queued: 1 },
    });
    const { items } = await listDeployments(store.db, { limit: 100 });
    const deployments = items.map((row) =>
      deploymentSchema.parse(toDeployment(row, settingsSchema.parse({}).temporal)),
    );
    expect(new Set(deployments.map(({ status }) => status))).toEqual(
      new Set(["queued", "awaiting_approval", "succeeded", "failed", "cancelled"]),
    );
    expect((await headOf(store.db, "shop/acme"))?.operation).toBe("destroy");
    expect(JSON.stringify(await readEvents(store.db, deployments.at(-1)?.id ?? "", 0, "log"))).toContain("2 created");
    expect((await listOrphans(store.db, { limit: 10 })).items).toMatchObject([{ stack: "lost" }]);
    expect((await listRollouts(store.db, { limit: 10 })).items).toMatchObject([{ status: "succeeded" }]);
  });
});
