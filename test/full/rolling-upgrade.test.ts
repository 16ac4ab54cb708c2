// The last release serves on PostgreSQL, and its workers and APIs are replaced one at a time while updates run.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Stackyard } from "../../client/sdk/index.js";
import { gather } from "../chaos/run.js";
import { judge } from "../chaos/judge.js";
import { startPostgres } from "../support/postgres.js";
import { freePort } from "../support/process.js";
import { buildRelease } from "../support/release.js";
import { startYard, tempDir } from "../support/yard.js";

test("nothing is lost or run twice", { timeout: 480_000 }, async ({ onTestFinished }) => {
  const dir = tempDir();
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const [release, postgres] = await Promise.all([buildRelease(dir), startPostgres()]);
  onTestFinished(() => postgres.stop());
  const yard = await startYard({
    cli: join(release, "dist", "cli", "main.js"),
    programs: [join(release, "test", "fixtures", "programs")],
    workers: 2,
    // The release does not know that key.
    settings: { runsDir: null },
    fileBackend: true,
    env: { STACKYARD_DATABASE_URL: postgres.url },
  });
  onTestFinished(() => yard.stop());
  yard.useThisBuild();

  const accepted = new Map(["shop/a", "shop/b"].map((stack) => [stack, [] as { id: string; tag: string }[]]));
  /** Returns when each stack is in the middle of a create, which waits for the gate named as the tag. */
  async function startUpdates(client: Stackyard, tag: string) {
    for (const [stack, requests] of accepted) {
      const { id } = await client.deploy(
        stack,
        yard.things({ tag, things: { [tag]: { gate: tag } } }, { refresh: false }),
      );
      requests.push({ id, tag });
    }
    for (const stack of accepted.keys()) await yard.cloud.sees({ stack, tag, op: "create" });
  }

  // The release's API takes the requests, while first one worker and then the other gives way.
  for (const [index, old] of yard.workers.entries()) {
    await startUpdates(yard.client, `worker-${index}`);
    await yard.startWorker(`new-${index}`);
    old.child.kill("SIGTERM");
    await old.says("topping");
    yard.cloud.put(`worker-${index}`);
    expect(await old.exited).toBe(0);
  }

  await startUpdates(yard.client, "api");
  const port = await freePort();
  await yard.startApi(port);
  expect(await yard.api.kill("SIGTERM")).toBe(0);
  const client = new Stackyard({ url: `http://127.0.0.1:${port}`, token: yard.env.STACKYARD_TOKEN });
  for (const gate of ["api", "last"]) yard.cloud.put(gate);
  await startUpdates(client, "last");

  for (const [stack, requests] of accepted) {
    for (const { id } of requests)
      expect(await client.wait(id)).toMatchObject({ status: "succeeded", possibleOrphans: [] });
    const created = yard.cloud.ledger({ stack, op: "create", event: "start" });
    expect(created.map(({ tag }) => tag)).toEqual(["worker-0", "worker-1", "api", "last"]);
  }
  expect(judge(await gather(yard, client, accepted, () => "succeeded"))).toEqual([]);
});
