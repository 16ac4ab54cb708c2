// Checks after an up, through a rollout and on request. The sites and the store are real, and the test moves the clock.
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { measureRollout } from "../../../activities/checks/after-deployment.js";
import { verifyHealth } from "../../../activities/verify-health.js";
import { beginDeployment } from "../../../service/deployments/begin.js";
import { advanceRollout } from "../../../service/rollouts/advance.js";
import { pauseForPool } from "../../../service/rollouts/watch.js";
import { insertMeasurement, pruneMeasurements } from "../../../store/measurements.js";
import { listActiveRollouts } from "../../../store/rollouts.js";
import { openCheckDesk, type CheckDesk } from "../../support/check-desk.js";
import { freePort } from "../../support/process.js";
import { until } from "../../support/until.js";

const answers = { name: "answers", http: "${outputs.url}/healthz", timeoutSeconds: 200 };
const programs = {
  plain: [],
  web: [answers],
  patient: [{ ...answers, maxFailures: 2, initialDelaySeconds: 30, intervalSeconds: 10 }],
  hasty: [{ ...answers, timeoutSeconds: 0.05 }],
  picky: [{ ...answers, status: [302, 401] }],
  // Without the label `site`, the first is inconclusive.
  labelled: [{ ...answers, name: "by-label", http: "${outputs.url}/${labels.site}" }, answers],
};

let at: CheckDesk;
let onWait = (_ms: number): unknown => undefined;
const pass = (seconds: number) => vi.setSystemTime(Date.now() + seconds * 1000);

beforeAll(async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  at = await openCheckDesk(programs, { waitFor: (ms) => (pass(ms / 1000), onWait(ms)) });
});
afterAll(() => at.close().finally(() => vi.useRealTimers()));

const measurementsOf = async (path: string) => (await at.ask(`GET /v1/${path}/measurements?limit=500`)).items;
const label = (stack: string, site: string | null) => at.ask(`PATCH /v1/stacks/shop/${stack}`, { labels: { site } });

describe("after an up", () => {
  test("a pass is kept with what was sent, and without the answer's body", async () => {
    const done = await at.up("good", { program: "web" });
    expect(done).toMatchObject({ status: "succeeded", checks: [{ name: "answers", status: "passed", value: 200 }] });
    const kept = await measurementsOf(`deployments/${done.id}`);
    expect(kept).toMatchObject([{ trigger: "up", outcome: "passed", sent: `${at.sites.url}/good/healthz` }]);
    expect(JSON.stringify([done, kept])).not.toContain("private text");
  });

  test("a failure fails it and rolls it back, and an inconclusive result rolls nothing back", async () => {
    await at.up("back", { program: "web" });
    const unsure = await at.up("back", { rollbackOnFailure: true }, { url: null });
    expect(unsure).toMatchObject({ status: "failed", error: { code: "check_inconclusive" }, rollbackId: null });
    at.sites.statuses.set("back", 503);
    expect(await at.up("back", { rollbackOnFailure: true })).toMatchObject({
      error: { code: "check_failed", message: 'The check "answers" failed. It answered 503, not 2xx.' },
      rollbackId: expect.any(String),
    });
  });

  test("a failure counts for more than an inconclusive check before it", async () => {
    at.sites.statuses.set("both", 500);
    const { error, checks } = await at.up("both", { program: "labelled" });
    expect([error.code, ...checks.map(({ status }) => status)]).toEqual(["check_failed", "inconclusive", "failed"]);
  });

  test("a check waits for its initial delay, and is repeated within maxFailures", async () => {
    const waits: number[] = [];
    onWait = (ms) => waits.push(ms) === 3 && at.sites.statuses.delete("slow");
    at.sites.statuses.set("slow", 503).set("dead", 503);
    expect((await at.up("slow", { program: "patient" })).status).toBe("succeeded");
    expect(waits).toEqual([30_000, 10_000, 10_000]);
    expect((await at.up("dead", { program: "patient" })).checks).toMatchObject([{ status: "failed", failures: 3 }]);
    const late = await at.up("late", { program: "patient", timeoutSeconds: 20 });
    expect(late).toMatchObject({ error: { code: "check_inconclusive" }, checks: [{ status: "pending" }] });
  });

  test("a redirect is not followed, and silence and a refused connection are failures", async () => {
    at.sites.statuses.set("moved", 302).set("silent", 0);
    expect((await at.up("moved", { program: "web" })).error.message).toContain("A redirect is not followed.");
    expect((await at.up("moved", { program: "picky" })).status).toBe("succeeded");
    expect(at.sites.requests.map(({ url }) => url)).not.toContain("/elsewhere");
    expect((await at.up("silent", { program: "hasty" })).error.message).toContain("failed. There was no answer in");
    const closed = { url: `http://127.0.0.1:${await freePort()}` };
    expect((await at.up("off", { program: "web" }, closed)).error.message).toContain(
      "failed. There was no answer (ECONNREFUSED)",
    );
  });

  test("a URL with a login is not sent, nor kept in the clear", async () => {
    const { id, error } = await at.up(
      "login",
      { program: "web" },
      { url: `http://me:hunter22@127.0.0.1:${at.sites.port}` },
    );
    expect(error.code).toBe("check_inconclusive");
    expect((await measurementsOf(`deployments/${id}`))[0].sent).toContain("me:[secret]@");
  });

  test("a port that the sandbox closes to programs is closed to checks", async ({ onTestFinished }) => {
    const sandbox = { launcher: { closedPorts: [at.sites.port] } };
    await at.up("fenced", { program: "web" });
    const { codeCache } = at.service;
    Object.assign(at.context, { codeCache: { sandbox } });
    onTestFinished(() => void Object.assign(at.context, { codeCache }));
    const sent = at.sites.requests.length;
    expect(await at.check("fenced")).toMatchObject([
      { outcome: "inconclusive", message: expect.stringContaining("sandbox") },
    ]);
    expect(at.sites.requests).toHaveLength(sent);
  });

  test("a cancel ends a measurement that hangs", async () => {
    at.sites.statuses.set("hung", 0);
    const { id } = await at.submit("hung", { program: "web" });
    const ending = at.carryOut(id);
    await until(() => at.sites.requests.some(({ url }) => url.startsWith("/hung/")));
    await at.ask(`POST /v1/deployments/${id}/cancel`);
    expect(await ending).toMatchObject({ status: "cancelled", checks: [{ status: "pending" }] });
    await expect(verifyHealth(at.context, id, false)).rejects.toMatchObject({ code: "wrong_status" });
  });

  test("`checks: false` skips them", async () => {
    at.sites.statuses.set("skips", 500);
    expect(await at.up("skips", { program: "web", checks: false })).toMatchObject({ status: "succeeded", checks: [] });
    expect(await at.check("skips")).toMatchObject([{ trigger: "request", outcome: "failed" }]);
  });
});

let fleets = 0;
/** Deploys three stacks, and starts a rollout to them whose first wave is the first of them. */
async function startRollout(plan: object, program = "web") {
  fleets += 1;
  const stacks = ["a", "b", "c"].map((letter) => `f${fleets}-${letter}`);
  for (const stack of stacks) await at.up(stack, { program, labels: { fleet: `${fleets}`, site: "home" } });
  const request = { selector: `fleet=${fleets}`, setConfig: { title: "new" }, waves: [1, "100%"], ...plan };
  const { id } = await at.ask("POST /v1/rollouts", request);
  const steer = (action: string) => at.ask(`POST /v1/rollouts/${id}/${action}`, {});
  /** Lets time pass, as the workflow's timers would. */
  async function run(seconds = 0) {
    const end = Date.now() + seconds * 1000;
    while (true) {
      const rollout = await at.advance(id);
      if (Date.now() >= end) return rollout;
      pass(Math.min(rollout.sleepMs ?? Infinity, end - Date.now()) / 1000);
    }
  }
  return { id, stacks, canary: stacks[0], steer, run };
}

describe("in a rollout", () => {
  test("they repeat through each soak, the last one too, and add no deployment", async () => {
    const { id, canary, run } = await startRollout({ soakSeconds: 150 });
    expect(await run(149)).toMatchObject({ status: "soaking", counts: { succeeded: 1 } });
    expect(await run(1)).toMatchObject({ status: "soaking", counts: { succeeded: 3 } });
    // After the up, at 60 s, at 120 s, and at the end of the soak.
    const ofCanary = (await measurementsOf(`rollouts/${id}`)).filter(({ stack }) => stack === canary);
    expect(ofCanary.map(({ trigger }) => trigger)).toEqual(["rollout", "rollout", "rollout", "up"]);
    expect((await run(150)).status).toBe("succeeded");
    expect((await at.ask(`GET /v1/deployments?project=shop&stack=${canary}`)).items).toHaveLength(2);
    expect((await at.ask(`GET /v1/rollouts/${id}/checks`)).items).toMatchObject([
      { counts: { passed: 3 }, troubles: [] },
    ]);
  });

  test("a canary that breaks in the soak halts it, and a retry soaks it anew", async () => {
    const { id, canary, run, steer } = await startRollout({ soakSeconds: 600, maxFailures: 5 });
    await run(500);
    at.sites.statuses.set(canary, 500);
    expect(await run(200)).toMatchObject({ status: "halted", counts: { failed: 1, pending: 2 } });
    expect((await at.ask(`GET /v1/rollouts/${id}/checks`)).items[0].troubles).toMatchObject([
      { stack: canary, value: 500 },
    ]);
    at.sites.statuses.delete(canary);
    await steer("retry");
    expect(await run(599)).toMatchObject({ status: "soaking", counts: { succeeded: 1, pending: 2 } });
    expect((await run(601)).status).toBe("succeeded");
  });

  test("a failure in the last soak fails it, and it rolls back past checks that still fail", async () => {
    const { stacks, run } = await startRollout({
      waves: ["100%"],
      maxParallel: 1,
      soakSeconds: 600,
      onFailure: "rollback",
    });
    await run(100);
    at.sites.statuses.set(stacks[0], 500).set(stacks[2], 500);
    const { status, rolledBackBy } = await run(60);
    expect(status).toBe("failed");
    expect(await at.advance(rolledBackBy)).toMatchObject({ status: "failed", counts: { failed: 2, succeeded: 1 } });
  });

  test("a failure after an up halts it at once, whatever maxFailures is, and a resume accepts it", async () => {
    const { canary, run, steer } = await startRollout({ waves: ["100%"], maxParallel: 1, maxFailures: 5 });
    at.sites.statuses.set(canary, 500);
    expect(await run()).toMatchObject({ status: "halted", counts: { failed: 1, pending: 2 } });
    await steer("resume");
    expect(await run()).toMatchObject({ status: "failed", counts: { failed: 1, succeeded: 2 } });
  });

  test("they go on while a wave awaits approval", async () => {
    const { id, canary, run } = await startRollout({ approveWaves: true });
    expect((await run(200)).status).toBe("awaiting_approval");
    expect((await listActiveRollouts(at.desk.db)).map((row) => row.id)).toContain(id);
    at.sites.statuses.set(canary, 500);
    expect(await run(60)).toMatchObject({ status: "halted", counts: { pending: 2 } });
  });

  test.for(["approve", "resume"])("%s starts no wave on a pass from before it", async (action) => {
    const { canary, run, steer } = await startRollout(
      action === "approve" ? { approveWaves: true } : { soakSeconds: 10 },
    );
    await run(1);
    if (action === "resume") await steer("pause");
    at.sites.statuses.set(canary, 500);
    pass(20);
    await steer(action);
    expect(await run(10)).toMatchObject({ status: "halted", counts: { pending: 2 } });
  });

  test("a resume that was meant for a pause does not accept a failure that came meanwhile", async () => {
    const { canary, run, steer } = await startRollout({ soakSeconds: 600, maxFailures: 5 });
    await run(1);
    await steer("pause");
    at.sites.statuses.set(canary, 500);
    await at.check(canary);
    at.sites.statuses.delete(canary);
    await steer("resume");
    expect(await run(700)).toMatchObject({ status: "halted", counts: { failed: 1, pending: 2 } });
  });

  test("an inconclusive result pauses it and undoes nothing, and a resume measures again", async () => {
    const { canary, run, steer } = await startRollout({ soakSeconds: 600, onFailure: "rollback" }, "labelled");
    await run(100);
    await label(canary, null);
    const paused = { status: "paused", reason: 'the check "by-label" is inconclusive', rolledBackBy: null };
    expect(await run(3600)).toMatchObject({ ...paused, counts: { succeeded: 1, pending: 2 } });
    await steer("resume");
    expect(await run()).toMatchObject(paused);
    await label(canary, "home");
    await steer("resume");
    // It had soaked for 120 s, and the pause does not count.
    expect((await run(479)).counts.pending).toBe(2);
    expect((await run(1)).counts.pending).toBe(0);
  });

  test("one after an up pauses it too, and a resume deploys that stack again", async () => {
    const { stacks, run, steer } = await startRollout({ onFailure: "rollback" }, "labelled");
    await label(stacks[2], null);
    expect(await run()).toMatchObject({ status: "paused", rolledBackBy: null, counts: { succeeded: 2, failed: 1 } });
    await label(stacks[2], "home");
    await steer("resume");
    expect(await run()).toMatchObject({ status: "succeeded", counts: { succeeded: 3 } });
  });

  test("a soak that no worker watched is made up for", async () => {
    const { id, run, steer } = await startRollout({ soakSeconds: 600 });
    await run();
    pass(900);
    expect(await run()).toMatchObject({
      status: "paused",
      reason: expect.stringContaining("no worker"),
      counts: { pending: 2 },
    });
    await steer("resume");
    expect(await run(599)).toMatchObject({ status: "soaking", counts: { pending: 2 } });
    await pauseForPool(at.service, id, "eu");
    expect(await run(10)).toMatchObject({ status: "paused", counts: { pending: 2 } });
  });

  test("a stack that is deployed again is still watched on the same version, and not on another", async () => {
    const { canary, run, steer } = await startRollout({ soakSeconds: 600 });
    await run(1);
    await at.up(canary, {}, { url: `${at.sites.url}/moved-${canary}` });
    at.sites.statuses.set(canary, 500);
    expect((await run(100)).status).toBe("soaking");
    expect(at.sites.requests.at(-1)?.url).toBe(`/moved-${canary}/healthz`);

    await at.up(canary, { program: "plain", allowDeletes: true });
    expect(await run(600)).toMatchObject({
      status: "paused",
      reason: expect.stringContaining("none is left to check"),
    });
    await steer("resume");
    expect((await run()).counts).toMatchObject({ succeeded: 3 });
  });

  test("a stack is not measured while other work changes it, and the next wave waits for it", async () => {
    const { canary, run } = await startRollout({ soakSeconds: 10 });
    await run(1);
    const other = await at.submit(canary, {});
    await beginDeployment(at.service, other.id, false);
    at.sites.statuses.set(canary, 503);
    expect(await run(120)).toMatchObject({ status: "soaking", counts: { succeeded: 1, pending: 2 } });
    await expect(at.check(canary)).rejects.toThrow("wrong_status");
    at.sites.statuses.delete(canary);
    await at.carryOut(other.id);
    expect((await run(20)).status).toBe("succeeded");
  });

  test("a measurement that hangs holds up no deployment, and ends when the rollout is paused", async () => {
    const { id, canary, run, steer } = await startRollout({ soakSeconds: 600 });
    await run(1);
    at.sites.statuses.set(canary, 0);
    pass(60);
    expect((await advanceRollout(at.service, id))?.measureIn).toEqual(["default"]);
    const sent = at.sites.requests.length;
    const batch = measureRollout(at.context, id, "default");
    await until(() => at.sites.requests.length > sent);
    expect((await at.up(canary, { checks: false })).status).toBe("succeeded");
    await steer("pause");
    await batch;
    expect(await measurementsOf(`rollouts/${id}`)).toHaveLength(1);
  });
});

test("a check keeps its newest 1,000 measurements, until they are past the retention time or purged", async () => {
  const { id } = await at.up("many", { program: "web" });
  const { db } = at.desk;
  const { n, ...first } = await db
    .selectFrom("measurements")
    .selectAll()
    .where("deployment_id", "=", id)
    .executeTakeFirstOrThrow();
  for (let time = 1; time <= 1000; time++) await insertMeasurement(db, { ...first, finished_at: time });
  const kept = () => db.selectFrom("measurements").select("n").where("stack_id", "=", "shop/many").execute();
  expect(await kept()).toHaveLength(1000);
  expect(await kept()).not.toContainEqual({ n });
  await pruneMeasurements(db, 1000);
  expect(await kept()).toHaveLength(1);
  await at.desk.destroy((await at.submit("many", { operation: "destroy" })).id);
  await at.ask("POST /v1/stacks/shop/many/purge");
  expect(await kept()).toEqual([]);
});
