// A stack whose state has gone missing or is damaged, on the oldest Pulumi CLI. Full disks are in test/full/disks.test.ts.
import {
  copyFileSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { DeploymentRequest } from "../../client/sdk/index.js";
import { startYard, type Yard } from "../support/yard.js";

let yard: Yard;
beforeAll(async () => {
  yard = await startYard({ fileBackend: true });
});
afterAll(() => yard.stop());

const quickly = { refresh: false };
const inBackend = (...path: string[]) => join(yard.dir, "state", ".pulumi", ...path);
const checkpoint = (stack: string) => inBackend("stacks", `${stack}.json`);
const forget = async (stack: string) => yard.final((await yard.client.forget(stack)).id);
const missing = {
  status: "failed",
  error: { code: "backend_mismatch", message: expect.stringMatching(/no longer in/) },
};

/** Follows the advice in an error's message. */
function restore(message: string) {
  const [, backup, target] = /copy (\S+) to (\S+)\. /.exec(message);
  copyFileSync(backup, target);
}

test("no operation succeeds on a missing state, or makes a new one, until the stack is forgotten", async () => {
  const stack = "gone/a";
  await yard.deploy(stack, yard.things());
  expect((await forget(stack)).error?.code).toBe("state_exists");
  const fresh = JSON.stringify({ readAt: Date.now(), plugins: [], header: null });
  rmSync(checkpoint(stack));

  const requests: DeploymentRequest[] = [
    { operation: "destroy", refresh: false },
    { operation: "destroy", refresh: "combined" },
    { operation: "destroy" },
    { operation: "up", refresh: false, config: { apiKey: { value: "a-new-secret", secret: true } } },
    { operation: "up", refresh: false },
  ];
  for (const request of requests) {
    // With facts this fresh, no step reads the state before the engine does.
    await yard.db.updateTable("stacks").set({ facts: fresh }).where("id", "=", stack).execute();
    expect(await yard.deploy(stack, request)).toMatchObject(missing);
  }
  expect(await yard.deploy(stack, { operation: "destroy" })).toMatchObject(missing);
  expect(await yard.final((await yard.client.unlock(stack)).id)).toMatchObject(missing);
  expect(await yard.deploy(stack, { operation: "up" })).toMatchObject(missing);
  expect([(await yard.state(stack)).exists, yard.cloud.things(stack).length]).toEqual([false, 1]);

  expect(await yard.cli(["forget", stack, "--yes"])).toMatchObject({ code: 0 });
  await expect(yard.client.stack(stack)).rejects.toMatchObject({ code: "stack_not_found" });
  expect(yard.cloud.things(stack)).toHaveLength(1);
  expect((await yard.deploy(stack, yard.things())).status).toBe("succeeded");
});

test("a destroy names the backup of a project's missing folder of states, and works once that is restored", async () => {
  const stack = "moved/a";
  await yard.deploy(stack, yard.things());
  renameSync(inBackend("stacks", "moved"), inBackend("elsewhere"));
  const failed = await yard.deploy(stack, { operation: "destroy", ...quickly });
  expect(failed).toMatchObject(missing);

  renameSync(inBackend("elsewhere"), inBackend("stacks", "moved"));
  rmSync(checkpoint(stack));
  restore(failed.error.message);
  expect((await yard.deploy(stack, { operation: "destroy", ...quickly })).status).toBe("succeeded");
  expect(yard.cloud.things(stack)).toEqual([]);
});

test("a cut checkpoint names the last whole backup, and what was created since is reported once", async () => {
  const stack = "cut/a";
  const copiesOf = () =>
    ["backups", "history"].flatMap((kind) =>
      readdirSync(inBackend(kind, stack)).map((name) => inBackend(kind, stack, name)),
    );
  const first = await yard.deploy(stack, yard.things({ things: { kept: {}, replaced: {} } }));
  const whole = copiesOf();
  // As on a busy machine, where Pulumi has made its backups before the update's events are stored.
  const early = new Date(Date.parse(first.steps.at(-1).startedAt) + 50);
  for (const copy of whole) utimesSync(copy, early, early);
  await yard.deploy(stack, yard.things({ things: { kept: {}, previewed: {} } }, { operation: "preview", ...quickly }));
  await yard.deploy(stack, yard.things({ things: { kept: {}, replaced: { zone: "b" }, added: {} } }, quickly));
  for (const copy of copiesOf().filter((path) => !whole.includes(path))) truncateSync(copy);
  truncateSync(`${checkpoint(stack)}.bak`);
  writeFileSync(checkpoint(stack), readFileSync(checkpoint(stack)).subarray(0, 500));

  const failed = await yard.deploy(stack, { operation: "up" });
  expect(failed.error).toMatchObject({ code: "state_damaged", message: expect.stringContaining("cut short") });
  expect(failed.possibleOrphans.map(({ urn }) => urn.split("::").at(-1)).sort()).toEqual(["added", "replaced"]);
  await yard.client.dismiss(stack, failed.possibleOrphans[0].urn);
  expect(await forget(stack)).toMatchObject({ error: { code: "state_damaged" }, possibleOrphans: [] });
  expect((await yard.client.orphans(stack)).items).toHaveLength(1);

  restore(failed.error.message);
  expect((await yard.state(stack)).ids).toHaveLength(2);
  expect((await yard.client.stack(stack)).held).toBe("orphans");
  await yard.client.dismiss(stack, failed.possibleOrphans[1].urn);
  expect((await yard.deploy(stack, { operation: "refresh" })).status).toBe("succeeded");
});
