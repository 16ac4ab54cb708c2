// Pools keep a stack's runs, its credentials and its state with the workers of its region.
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { midCreate } from "../support/faults.js";
import { freePort } from "../support/process.js";
import type { Service } from "../support/service.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

let yard: Yard;
let eu: Service;
let port: number;
const probe = (path: string) => fetch(`http://127.0.0.1:${port}${path}`);
const up = (stack: string, more: object = {}) => yard.deploy(stack, yard.things({}, { refresh: false, ...more }));

async function startEu() {
  const own = { EU_TOKEN: "the-token-of-eu", PULUMI_BACKEND_URL: `file://${yard.dir}/state` };
  eu = await yard.startWorker("eu-1", own, ["--pool", "eu", "--health-port", `${port}`]);
}

/** The default pool has a worker until the test ends. */
async function startDefaultPool() {
  const worker = await yard.startWorker("us-1");
  onTestFinished(async () => void (await worker.kill("SIGTERM")));
}

const createInEu = (stack: string) => yard.client.configure(stack, { pool: "eu" }, { create: true });

beforeAll(async () => {
  const profiles = { "eu-cloud": { provider: "env", variables: { LEDGER_TOKEN: { env: "EU_TOKEN" } } } };
  const settings = { profiles, pools: { eu: { profiles: ["eu-cloud"] } }, state: { keepCopies: 1 }, sweepSeconds: 0.2 };
  yard = await startYard({ workers: 0, settings });
  port = await freePort();
  await startEu();
});
afterAll(() => yard.stop());

test("a deployment that no worker can serve says so, and starts when its stack is moved to a pool that can", async () => {
  const stack = "shop/berlin";
  await yard.client.configure(stack, { pool: "ue" }, { create: true });
  const { id } = await yard.submit(stack, yard.things({}, { refresh: false }));
  const why = 'waiting for a worker. None of the pool "ue" is running.';
  expect(await yard.client.deployment(id)).toMatchObject({
    status: "queued",
    worker: null,
    progress: { current: why },
  });
  expect(await yard.client.logs(id)).toContain(why);

  expect((await yard.cli(["configure", stack, "--pool", "eu"])).stdout).toMatch(/Pool +eu/);
  expect(await yard.final(id)).toMatchObject({ status: "succeeded", pool: "eu", worker: hostname() });
  expect((await yard.cli(["status", id])).stdout).toContain(`Worker: ${hostname()}, in the pool eu`);
});

test("a pool needs no default pool beside it for its profiles, its secrets and its rollouts", async () => {
  await createInEu("alone/berlin");
  yard.cloud.put("token", "the-token-of-eu");
  expect((await up("alone/berlin", { profiles: ["eu-cloud"], secrets: { password: "of-berlin" } })).error).toBeNull();
  expect(await yard.client.outputs("alone/berlin", { showSecrets: true })).toMatchObject({
    nested: { password: "of-berlin" },
  });
  const { id } = await yard.client.startRollout({ project: "alone", set: { tag: "v2" } });
  await until(async () => (await yard.client.rollout(id)).status === "succeeded");
  rmSync(join(yard.cloud.dir, "token"));
});

test("old copies of a state in a folder are pruned, and plain pulumi still reads its history", async () => {
  await createInEu("pruned/berlin");
  for (const tag of ["v1", "v2", "v3"]) await up("pruned/berlin", { inputs: { cloud: yard.cloud.dir, tag } });
  const copies = (kind: string) => readdirSync(join(yard.dir, "state", ".pulumi", kind, "pruned", "berlin")).length;
  await until(() => copies("backups") === 1 && copies("history") === 2);
  const history = await yard.pulumi(["stack", "history", "--json", "--stack", "organization/pruned/berlin"], yard.dir);
  expect(JSON.parse(history)).toMatchObject([{ kind: "update", result: "succeeded" }]);
});

test("each stack runs in its own pool, with that pool's backend and profiles only", async () => {
  await startDefaultPool();
  await expect(up("both/austin", { profiles: ["eu-cloud"] })).rejects.toMatchObject({ code: "wrong_pool" });
  await createInEu("both/paris");
  const runs = [await midCreate(yard, "both/austin"), await midCreate(yard, "both/paris")];
  expect(runs.map(({ run }) => run.host)).toEqual(["us-1", "eu-1"]);
  await expect(yard.client.configure("both/paris", { pool: "default" })).rejects.toThrow("under way");
  expect((await yard.cli(["workers"])).stdout).toMatch(/ eu +alive +1 of /);
  expect(await (await probe("/metrics")).text()).toContain('stackyard_worker_slots_used{pool="eu"} 1');
  for (const { open, id } of runs) expect((open(), await yard.final(id)).status).toBe("succeeded");
  const backends = (await yard.client.stacks({ project: "both" })).items.map(({ backend }) => backend);
  expect(backends).toEqual(["stackyard", `file://${yard.dir}/state`]);

  // The other pool cannot reach its state, so it must not make its resources again.
  await yard.client.configure("both/paris", { pool: "default" });
  expect((await up("both/paris")).error?.code).toBe("backend_mismatch");
});

test("a list starts each new tenant in its pool, and moves none", async () => {
  await startDefaultPool();
  const apply = (...rows: string[]) => {
    const lines = rows.map((row) => `${row};things;${yard.cloud.dir}`);
    writeFileSync(join(yard.dir, "list.csv"), ["Stack;Pool;Profiles;program;inputs.cloud", ...lines].join("\r\n"));
    return yard.cli(["apply", join(yard.dir, "list.csv"), "--yes"]);
  };
  const made = await apply("listed/oslo;eu;eu-cloud", "listed/reno;;");
  expect(made).toMatchObject({ code: 0, stdout: expect.stringMatching(/pool.*eu/) });
  const { items } = await yard.client.stacks({ project: "listed" });
  expect(items).toMatchObject([
    { stack: "oslo", backend: `file://${yard.dir}/state`, settings: { pool: "eu" } },
    { stack: "reno", backend: "stackyard", settings: { pool: "default" } },
  ]);
  expect((await apply("listed/oslo;eu;eu-cloud", "listed/reno;default;")).stdout).toContain("2 unchanged");

  const { stderr } = await apply("listed/oslo;default;", "listed/reno;eu;", "listed/waco;;eu-cloud");
  expect(stderr).toMatch(/line 2: .*pool "eu", and a list cannot move it/);
  expect(stderr).toMatch(/line 3: .*pool "default", and a list cannot move it/);
  expect(stderr).toMatch(/line 4: .*"eu-cloud" belongs to another/);
});

test("a port that is taken is refused, and a stopping worker is alive but not ready until its update has ended", async () => {
  const second = yard.start(["worker", "--data-dir", "second", "--health-port", `${port}`]);
  expect([await second.exited, second.output]).toEqual([2, expect.stringContaining("--health-port")]);

  // Its worker runs the deployment's workflow to the end, once the other has gone.
  await startDefaultPool();
  await createInEu("shop/rome");
  const { id, open } = await midCreate(yard, "shop/rome");
  expect((await probe("/readyz")).status).toBe(200);
  eu.child.kill("SIGTERM");
  onTestFinished(startEu);
  await until(async () => (await probe("/readyz")).status === 503);
  expect((await probe("/healthz")).status).toBe(200);
  open();
  expect(await eu.exited).toBe(0);
  expect((await yard.final(id)).status).toBe("succeeded");
});
