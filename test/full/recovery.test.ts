// What survives the loss of Temporal's database, a worker with other settings, and a step that is tried twice.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { midCreate } from "../support/faults.js";
import { tool } from "../support/tools.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

let yard: Yard;
const delivered: { type: string; data: { id: string } }[] = [];
const receiver = createServer(async (request, response) => {
  delivered.push((await json(request)) as (typeof delivered)[number]);
  response.end();
});

beforeAll(async () => {
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
  yard = await startYard({
    ownTemporal: true,
    env: { HOOK_SECRET: `whsec_${randomBytes(32).toString("base64")}` },
    settings: { sweepSeconds: 0.5, webhooks: [{ name: "ops", url, secret: { env: "HOOK_SECRET" } }] },
  });
});
afterAll(async () => {
  await yard.stop();
  receiver.close().closeAllConnections();
});

const quickly = { refresh: false };
const scheduleOf = (stack: string, of = yard) => of.temporal.schedule.getHandle(`drift/${stack}`);
const openReports = async (stack: string) => (await yard.client.orphans(stack)).items;

test("secret outputs too large for Temporal are returned, and are nowhere in the clear", async () => {
  const password = randomBytes(12).toString("hex");
  const request = yard.things({ things: {}, padding: 3_000_000 }, { secrets: { password } });
  expect((await yard.deploy("big/outputs", request)).status).toBe("succeeded");

  const response = await yard.fetch("/v1/stacks/big/outputs/outputs?showSecrets=true");
  const outputs = await response.json();
  expect([response.status, outputs.nested, outputs.padding?.length]).toEqual([200, { password }, 3_000_000]);
  expect(await yard.db.selectFrom("flags").select("name").where("name", "like", "outputs %").execute()).toEqual([]);
  for (const file of ["store.db", "store.db-wal", "temporal.db", "temporal.db-wal"]) {
    expect(readFileSync(join(yard.dir, file)).includes(password)).toBe(false);
  }
});

test("a worker without the webhook settings leaves the deliveries for one that has them", async () => {
  const { webhooks: _, ...bare } = JSON.parse(readFileSync(join(yard.dir, "stackyard.yaml"), "utf8"));
  writeFileSync(join(yard.dir, "bare.json"), JSON.stringify(bare));
  await yard.workers[0].kill("SIGTERM");
  const worker = await yard.startWorker("host-1", { STACKYARD_SETTINGS: join(yard.dir, "bare.json") });
  const { id } = await yard.deploy("hook/a", yard.things());
  await until(async () => /^stackyard_webhooks_undelivered [2-9]/m.test(await (await yard.fetch("/metrics")).text()));
  await worker.kill("SIGTERM");

  yard.workers[0] = await yard.startWorker();
  const heard = () => delivered.filter(({ data }) => data.id === id).map(({ type }) => type);
  await until(() => heard().length === 2);
  expect(heard().sort()).toEqual(["deployment.finished", "deployment.started"]);
});

describe("an adopt", () => {
  let stacksMade = 0;
  /** Each test has a stack of its own, on which the same create was cut off twice. */
  let stack: string;
  let cutOff: { urn: string; id: string }[];

  /** Runs the deployment's steps again from the first, as a lost acknowledgement or a Reset does. */
  async function runAgain(id: string) {
    // A queue that is still open would take a deployment that outlives its workflow for a terminated one.
    await until(async () => (await yard.temporal.workflow.getHandle(`stack/${stack}`).describe()).closeTime);
    await yard.db
      .updateTable("deployments")
      .set({ status: "running", finished_at: null })
      .where("id", "=", id)
      .execute();
    await yard.temporal.workflow.signalWithStart("stack", {
      workflowId: `stack/${stack}`,
      taskQueue: "stackyard",
      args: [stack],
      signal: "wake",
      signalArgs: [],
    });
    return yard.final(id);
  }

  beforeEach(async () => {
    stack = `adopt/twice-${++stacksMade}`;
    cutOff = [];
    await yard.client.configure(stack, { holdOnOrphans: false }, { create: true });
    for (const nth of [1, 2]) {
      const { id } = await yard.submit(stack, yard.things({ things: { a: { gate: "never" } } }, quickly));
      const create = await yard.cloud.sees({ stack, event: "start" }, nth);
      process.kill(create.provider, "SIGKILL");
      await yard.final(id);
      cutOff.push(create);
    }
  });

  test("of an ID that does not exist fails again when it is repeated, and leaves nothing in the state", async () => {
    const failed = await yard.final((await yard.client.adopt(stack, cutOff[0].urn, "absent")).id);
    expect(failed.error?.code).toBe("adopt_failed");
    expect((await runAgain(failed.id)).error?.code).toBe("adopt_failed");
    expect([(await yard.state(stack)).ids, (await openReports(stack)).length]).toEqual([[], 2]);
  });

  test("closes one report however often it is tried or asked for, and its key still finds it", async () => {
    const [{ urn, id }] = cutOff;
    const ask = async () => {
      const init = { json: { urn, id }, headers: { "idempotency-key": "once" } };
      return (await yard.fetch(`/v1/stacks/${stack}/orphans/adopt`, init)).json();
    };
    const adoption = await ask();
    expect((await yard.final(adoption.id)).status).toBe("succeeded");
    expect((await runAgain(adoption.id)).status).toBe("succeeded");
    expect((await yard.final((await yard.client.adopt(stack, urn, id)).id)).status).toBe("succeeded");
    expect([(await yard.state(stack)).ids, (await openReports(stack)).length]).toEqual([[id], 1]);

    await yard.client.dismiss(stack, urn);
    expect((await ask()).id).toBe(adoption.id);
  });
});

test("a schedule with both kinds of day runs on either, and one that joins them with AND is put right", async () => {
  const stack = "days/a";
  await yard.deploy(stack, yard.things({}, quickly));
  const cron = "0 3 13 * FRI";
  const runsOnOtherDays = async () => {
    const days = (await scheduleOf(stack).describe()).info.nextActionTimes;
    const isNamed = (day: Date) => day.getUTCDate() === 13 || day.getUTCDay() === 5;
    return (
      days.every(isNamed) && days.some((day) => day.getUTCDate() !== 13) && days.some((day) => day.getUTCDay() !== 5)
    );
  };
  await yard.client.configure(stack, { drift: { cron } });
  await until(runsOnOtherDays);

  // The first release made its schedules like this.
  await scheduleOf(stack).update((old) => ({ ...old, spec: { cronExpressions: [cron] }, state: {} }));
  await until(async () => !(await runsOnOtherDays()));
  await until(runsOnOtherDays);
});

describe("when Temporal starts with an empty database", () => {
  let own: Yard;
  beforeEach(async () => void (own = await startYard({ ownTemporal: true, settings: { sweepSeconds: 0.5 } })));
  afterEach(() => own.stop());

  /** The server keeps its data in memory, and has no search attributes. It ends with the yard, which is its HOME. */
  async function replaceTemporal(takenSlots: string[] = []) {
    await own.stopTemporal();
    const port = own.env.TEMPORAL_ADDRESS.split(":")[1];
    const flags = takenSlots.flatMap((name) => ["--search-attribute", `${name}=Keyword`]);
    const args = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, ...flags];
    args.push("--dynamic-config-value", "frontend.enableServerVersionCheck=false");
    spawn(await tool("temporal"), args, { env: { HOME: own.dir }, stdio: "ignore" });
  }

  test("the same worker finishes all work, and the search attributes and schedules come back", async () => {
    await own.deploy("wiped/checked", own.things({}, quickly));
    await own.client.configure("wiped/checked", { drift: { cron: "0 4 * * *" } });
    await until(async () => (await scheduleOf("wiped/checked", own).describe()).state.note?.includes("0 4"));
    const running = await midCreate(own, "wiped/running");
    const queued = await own.submit("wiped/running", { operation: "up", ...quickly });
    const waiting = await own.deploy("wiped/waiting", own.things({}, { requireApproval: true }));
    await replaceTemporal();
    running.open();
    await own.client.approve(waiting.id);

    for (const { id } of [running, queued, waiting]) expect((await own.final(id)).status).toBe("succeeded");
    expect(own.cloud.things("wiped/running").map(({ name }) => name)).toEqual(["a", "b"]);
    await until(() => scheduleOf("wiped/checked", own).describe());
    await own.deploy("wiped/found", own.things());
    await until(async () => (await own.temporal.workflow.count("StackyardStack = 'found'")).count > 0);
  });

  test("and has no room for the search attributes, a worker says so and deploys without them", async () => {
    await own.deploy("bare/before", own.things({}, quickly));
    await replaceTemporal(Array.from({ length: 10 }, (_, index) => `Theirs${index}`));
    expect((await own.deploy("bare/old-worker", own.things())).status).toBe("succeeded");
    await own.workers[0].kill("SIGTERM");
    await (await own.startWorker()).says("Deployments run without them");
    expect((await own.deploy("bare/new-worker", own.things())).status).toBe("succeeded");
    await expect(own.temporal.workflow.count("StackyardStack = 'found'")).rejects.toThrow();
  });
});
