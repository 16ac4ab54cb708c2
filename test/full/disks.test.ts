// Full disks. Each is a small tmpfs, so these tests need the right to mount one.
import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, copyFileSync, mkdirSync, rmSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { until } from "../support/until.js";
import { startYard, tempDir, type Yard } from "../support/yard.js";

const dir = tempDir();
const disks = {
  state: join(dir, "state"),
  store: join(dir, "store"),
  data: join(dir, "data"),
  runs: join(dir, "runs"),
};
const quickly = { refresh: false };

// Large enough that the requests which a test sends to use up the store's room cannot fill the disk again later.
const mountArgs = (folder: string) => ["-t", "tmpfs", "-o", "size=64m", "tmpfs", folder];
const machineAllows = spawnSync("mount", mountArgs(dir)).status === 0;
afterAll(() => {
  if (machineAllows) execFileSync("umount", ["--recursive", "--lazy", dir]);
  rmSync(dir, { recursive: true });
});

function fill(disk: string, leftBytes = 0) {
  const { bavail, bsize } = statfsSync(disk);
  try {
    appendFileSync(join(disk, "filler"), Buffer.alloc(bavail * bsize - leftBytes));
  } catch (error) {
    // The service has taken some of the room meanwhile.
    if (error.code !== "ENOSPC") throw error;
  }
}

function makeRoom() {
  for (const disk of Object.values(disks)) rmSync(join(disk, "filler"), { force: true });
}

describe.runIf(machineAllows)("a full disk", () => {
  let yard: Yard;
  beforeAll(async () => {
    for (const disk of Object.values(disks)) {
      mkdirSync(disk);
      execFileSync("mount", mountArgs(disk));
    }
    const env = { PULUMI_BACKEND_URL: `file://${disks.state}`, STACKYARD_DATABASE_URL: join(disks.store, "store.db") };
    yard = await startYard({ env, workers: 0, settings: { runsDir: disks.runs, engine: { retrySeconds: 2 } } });
    yard.workers.push(await yard.start(["worker", "--data-dir", disks.data]).says("worker ready"));
  });
  afterEach(makeRoom);
  afterAll(() => yard.stop());

  const names = (stack: string) => yard.cloud.things(stack).map(({ name }) => name);

  test("under the state is named before an engine starts", async () => {
    await yard.deploy("state/before", yard.things());
    fill(disks.state, 512 * 1024);
    const refused = await yard.deploy("state/before", yard.things({ things: { a: {}, b: {} } }, quickly));
    expect(refused.error).toMatchObject({ code: "disk_full", message: expect.stringContaining(disks.state) });
    expect(names("state/before")).toEqual(["a"]);
  });

  test("under the state, in the middle of an up, loses no resource", async () => {
    const stack = "state/during";
    await yard.deploy(stack, yard.things());
    const things = { a: {}, b: {}, c: { gate: "during" }, d: {} };
    const { id } = await yard.submit(stack, yard.things({ things, chain: true }, quickly));
    await yard.cloud.sees({ stack, event: "start", name: "c" });
    fill(disks.state);
    yard.cloud.put("during");
    const { error, possibleOrphans } = await yard.final(id);
    // The first write to find no room may be the checkpoint's or the history's.
    expect(["state_damaged", "disk_full"]).toContain(error.code);
    expect(error.message).toContain(`${disks.state}, is full`);

    makeRoom();
    if (error.code === "state_damaged") {
      const [, backup, checkpoint] = /copy (\S+) to (\S+)\. /.exec(error.message);
      copyFileSync(backup, checkpoint);
    }
    for (const { urn } of possibleOrphans) {
      const live = yard.cloud.things(stack).find((thing) => thing.urn === urn);
      if (live) expect((await yard.final((await yard.client.adopt(stack, urn, live.id)).id)).error).toBeNull();
      else await yard.client.dismiss(stack, urn);
    }
    expect((await yard.deploy(stack, { operation: "up" })).status).toBe("succeeded");
    expect([names(stack), (await yard.client.orphans(stack)).items]).toEqual([["a", "b", "c", "d"], []]);
  });

  test("under a worker is named in its log and the deployment's, which can be cancelled or goes on", async () => {
    fill(disks.data);
    const waiting = await yard.submit("data/a", yard.things());
    const unwanted = await yard.submit("data/b", yard.things());
    await yard.workers[0].says(`${disks.data}, is full`);
    for (const { id } of [waiting, unwanted]) {
      await until(async () => (await yard.client.logs(id)).includes(`${disks.data}, is full`));
    }
    await yard.client.cancel(unwanted.id);
    expect((await yard.final(unwanted.id)).status).toBe("cancelled");

    makeRoom();
    expect((await yard.final(waiting.id)).status).toBe("succeeded");
  });

  test("under a run's folder fails no up, which is tried again since its engine has not started", async () => {
    const stack = "runs/a";
    await yard.deploy(stack, yard.things());
    fill(disks.runs);
    const { id } = await yard.submit(stack, yard.things({ things: { a: {}, b: {} } }, quickly));
    await until(async () => (await yard.client.deployment(id)).steps.some(({ status }) => status === "failed"));

    makeRoom();
    expect((await yard.final(id)).error).toBeNull();
    expect(names(stack)).toEqual(["a", "b"]);
  });

  test("under the store is named by /readyz, a refusal, the worker and a deployment, which goes on", async () => {
    const named = expect.stringContaining(`${disks.store}, is full`);
    await yard.client.pauseAll();
    const { id } = await yard.submit("store/a", yard.things());
    fill(disks.store, 512 * 1024);
    await yard.client.resumeAll();
    fill(disks.store);

    const ready = await yard.fetch("/readyz");
    expect([ready.status, (await ready.json()).detail]).toEqual([503, named]);
    // SQLite can go on for a while in the room that its files already have.
    const large = yard.things({ tag: "x".repeat(900_000) }, { operation: "preview" });
    const refusal = await until(async () => {
      const response = await yard.fetch("/v1/stacks/store/large/deployments", { json: large });
      return response.status === 503 && response.json();
    });
    expect(refusal).toMatchObject({ code: "store_unavailable", detail: named });
    await yard.workers[0].says(`${disks.store}, is full`);
    expect((await yard.client.deployment(id)).progress.current).toEqual(named);
    expect(await yard.client.logs(id)).toEqual(named);
    for await (const event of yard.client.events(id)) {
      if (event.type === "log" && event.data.text.includes(disks.store)) break;
    }

    makeRoom();
    expect((await yard.final(id)).status).toBe("succeeded");
    expect((await yard.fetch("/readyz")).status).toBe(200);
  });
});
