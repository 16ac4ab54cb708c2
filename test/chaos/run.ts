import fc from "fast-check";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ApiError } from "../../client/sdk/errors.js";
import { all, Stackyard } from "../../client/sdk/index.js";
import type { Orphan } from "../../model/deployments/deployment.js";
import { impatient } from "../support/faults.js";
import { startPostgres } from "../support/postgres.js";
import { freePort } from "../support/process.js";
import { startProxy } from "../support/proxy.js";
import { processesUnder, type Service } from "../support/service.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";
import { faults as plainFaults, type Field, type Host } from "./faults.js";
import { judge, wrongCode, wrongHooks, type Evidence } from "./judge.js";
import {
  hookStarts,
  releaseErrors,
  releaseFaults,
  RELEASES,
  settledRollouts,
  startTenantServices,
} from "./releases.js";
import { FORBIDDEN, policies, requestFaults } from "./requests.js";
import { ChaosSource } from "./source.js";

const faults = { ...plainFaults, ...requestFaults, ...releaseFaults };
const FULL_DISK = "fill a worker's disk";

export interface ChaosPlan {
  seed: number;
  stacks: number;
  deployments: number;
  faults: number;
  /** Default: all, in turn. */
  kinds?: string[];
  pulumi: string;
  sandbox?: boolean;
  /** Default: the state is in the store. */
  fileBackend?: boolean;
  env?: Record<string, string>;
  say?(line: string): void;
}

/** Two APIs, three workers in two pools, and PostgreSQL on loopback. The seed fixes the choices; timing still varies. */
export async function runChaos(plan: ChaosPlan) {
  const postgres = await startPostgres();
  const source = new ChaosSource();
  const engine = { ...impatient.engine, slots: 2, prestart: false };
  const settings = {
    ...impatient,
    engine,
    sources: [source.settings],
    policies,
    state: { otherBackends: ["file://state"] },
  };
  const yard = await startYard({
    workers: 0,
    ownTemporal: true,
    programs: [],
    pulumi: plan.pulumi,
    sandbox: plan.sandbox,
    fileBackend: plan.fileBackend,
    settings,
    env: { STACKYARD_DATABASE_URL: await postgres.createDatabase(), ...plan.env },
  });
  const tenantServices = await startTenantServices();
  const hosts: Host[] = [];
  const names = ["host-1", "host-2", "host-3"];
  const disks: string[] = [];
  try {
    for (const name of (plan.kinds ?? [FULL_DISK]).includes(FULL_DISK) ? names : []) {
      mkdirSync(join(yard.dir, name));
      execFileSync("mount", ["-t", "tmpfs", "-o", "size=128m", "tmpfs", join(yard.dir, name)]);
      disks.push(join(yard.dir, name));
    }
    const draws = fc.sample(fc.noBias(fc.nat()), { seed: plan.seed, numRuns: 10_000 });
    let drawn = 0;
    const field: Field = {
      yard,
      postgres,
      source,
      tenantServices: tenantServices.url,
      hosts,
      apis: [],
      extras: new Map(),
      pick: (items) => items[draws[drawn++ % draws.length] % items.length],
    };
    addApi(field, yard.api, Number(new URL(yard.env.STACKYARD_URL).port));
    await Promise.all([...names.map((name) => addHost(field, name)), addSecondApi(field)]);
    return await play(field, plan);
  } finally {
    for (const { proxy } of hosts) proxy.stop();
    for (const disk of disks) execFileSync("umount", ["--lazy", disk]);
    await yard.stop();
    await postgres.stop();
    tenantServices.stop();
    source.remove();
  }
}

async function addHost({ yard, hosts }: Field, name: string) {
  const proxy = await startProxy(yard.env.TEMPORAL_ADDRESS);
  const pool = name === "host-3" ? "other" : "default";
  const start = () => yard.startWorker(name, { TEMPORAL_ADDRESS: proxy.address }, ["--pool", pool]);
  const host: Host = {
    name,
    pool,
    proxy,
    worker: await start(),
    restart: async () => void (host.worker = await start()),
  };
  hosts.push(host);
}

async function addSecondApi(field: Field) {
  const port = await freePort();
  addApi(field, await field.yard.startApi(port), port);
}

function addApi({ yard, apis }: Field, api: Service, port: number) {
  const url = `http://127.0.0.1:${port}`;
  const client = new Stackyard({ url, token: yard.env.STACKYARD_TOKEN, retries: 200 });
  apis.push({ url, client, restart: async () => void (await api.kill(), (api = await yard.startApi(port))) });
}

async function play(field: Field, plan: ChaosPlan) {
  const { yard, apis, pick } = field;
  const [started, kinds] = [Date.now(), plan.kinds ?? Object.keys(faults)];
  const injected: Record<string, number> = {};
  const accepted = new Map(
    Array.from({ length: plan.stacks }, (_, n) => [`chaos/s${n}`, [] as { id: string; tag: string }[]]),
  );
  let [sent, done] = [0, 0];
  // On a slow machine a restart takes as long as several deployments.
  const mostDeployments = 5 * plan.deployments;

  // Each request adds a resource and drops an old one, so that there is always a create to cut off.
  const client = async ([stack, requests]: [string, { id: string; tag: string }[]], index: number) => {
    const api = apis[index % 2].client;
    if (index % 3 === 2) await api.configure(stack, { pool: "other" }, { create: true });
    // Past its share only to give the last faults something to hit, and then for a bounded time.
    for (let n = 0; n < plan.deployments / plan.stacks || (done < plan.faults && sent < mostDeployments); n++, sent++) {
      const [tag, things] = [`request-${n}`, { [`r${n}`]: { delayMs: 1500 }, kept: {} }];
      const send = (version?: string) =>
        api.deploy(stack, yard.things({ tag, things }, { refresh: n % 4 === 3, version }));
      // While git is down a branch is refused, and the stack stays on its own version.
      const { id } = await send([undefined, "main", undefined, "latest"][(n + index) % 4]).catch((error) =>
        error.code === "sync_failed" ? send() : Promise.reject(error),
      );
      requests.push({ tag, id });
      // Two stay unfinished, so that there is a queue to keep in order.
      if (n > 0) await api.wait(requests[n - 1].id);
    }
    await api.wait(requests[requests.length - 1].id);
  };
  let working = true;
  const clients = Promise.all([...accepted].map(client)).finally(() => (working = false));
  clients.catch(() => {});
  const adopted = adoptOrphans(field, () => working);

  let bag: string[] = [];
  while (working && done < plan.faults) {
    if (bag.length === 0) bag = [...kinds];
    const kind = pick(bag);
    // Spread over the run.
    const finished = yard.cloud.ledger({ name: "kept", event: "end" }).length;
    if (finished >= (done * plan.deployments * 0.6) / plan.faults && (await faults[kind](field))) {
      bag.splice(bag.indexOf(kind), 1);
      injected[kind] = (injected[kind] ?? 0) + 1;
      done++;
      plan.say?.(`${Math.round((Date.now() - started) / 1000)} s: fault ${done} of ${plan.faults}: ${kind}`);
    }
    await sleep(100);
  }
  await clients;
  const orphans = await adopted;
  for (const id of field.extras.keys()) await apis[0].client.wait(id);
  const rollouts = await settledRollouts(field);

  const deployments = await all((cursor) => apis[0].client.deployments({ cursor, limit: 500 }));
  const evidence = await gather(
    yard,
    apis[0].client,
    accepted,
    (id) => deployments.find((found) => found.id === id)?.status ?? "queued",
  );
  const versions = await all((cursor) => apis[0].client.versions("things", { cursor, limit: 500 }));
  const codeOnRecord = (stack: string, tag?: string) => {
    const request = accepted.get(stack)?.find((found) => found.tag === tag);
    const { version } = deployments.find(({ id }) => id === request?.id) ?? {};
    return versions.find(({ id }) => id === version)?.subject;
  };
  const violations = [...judge(evidence), ...wrongCode(evidence.ledger, codeOnRecord), ...wrongHooks(hookStarts(yard))];
  const results: Record<string, number> = {};
  for (const { id, project, status, error } of deployments) {
    const result = status === "failed" ? `failed: ${error?.code}` : status;
    results[result] = (results[result] ?? 0) + 1;
    const expected = [
      "engine_lost",
      "orphans_pending",
      ...(field.extras.get(id) ?? []),
      ...(project === RELEASES ? releaseErrors : []),
    ];
    if (status === "failed" && !expected.includes(error?.code))
      violations.push(`unexpected failure: ${JSON.stringify(error)}`);
  }
  for (const [stack, requests] of accepted) {
    if ((await yard.state(stack)).locks.length > 0) violations.push(`${stack}: a lock is left`);
    if (
      deployments.filter(
        (found) => `chaos/${found.stack}` === stack && found.operation === "up" && !field.extras.has(found.id),
      ).length !== requests.length
    )
      violations.push(`${stack}: a request was queued twice`);
  }
  for (const { stack } of yard.cloud.ledger({ tag: FORBIDDEN })) violations.push(`${stack}: a forbidden request ran`);
  for (const { deployment_id, site } of await yard.db.selectFrom("runs").select(["deployment_id", "site"]).execute()) {
    const { pool } = field.hosts.find(({ name }) => site.includes(`/${name}/`));
    if (deployments.find(({ id }) => id === deployment_id)?.pool !== pool)
      violations.push(`${deployment_id} ran in ${pool}`);
  }
  const flawed = await yard.db.selectFrom("state_versions").selectAll().where("flaw", "is not", null).execute();
  violations.push(...flawed.map(({ stack_id, version, flaw }) => `${stack_id}: version ${version}: ${flaw}`));
  await until(
    () => !processesUnder(yard.dir).some(({ command }) => /ledger\.mjs|runner\/main/.test(command)),
    "providers and runners to end",
  );

  return {
    deployments: deployments.length,
    faults: done,
    versionsRun: new Set(evidence.ledger.map(({ code }) => code)).size,
    injected,
    results,
    hooksRun: hookStarts(yard).length,
    rollouts: rollouts.map(({ status, rollbackOf }) => (rollbackOf ? `rollback ${status}` : status)).sort(),
    orphans,
    seconds: Math.round((Date.now() - started) / 1000),
    violations,
  };
}

/** Does what an operator does about a stack that is held: looks in the cloud, and adopts or dismisses. Returns how often. */
async function adoptOrphans({ yard, apis, extras }: Field, goesOn: () => boolean) {
  const { client } = apis[0];
  let count = 0;
  async function settle({ project, stack: name, urn }: Orphan) {
    const stack = `${project}/${name}`;
    const thing = yard.cloud.things(stack).find((found) => found.urn === urn);
    if (!thing) return client.dismiss(stack, urn);
    const { id } = await client.adopt(stack, urn, thing.id);
    extras.set(id, ["adopt_failed"]);
    return client.wait(id);
  }
  while (goesOn()) {
    try {
      for (const orphan of (await client.orphans()).items) await settle(orphan).then(() => count++);
    } catch (error) {
      // A fault is on, or the report has been settled meanwhile.
      if (!(error instanceof ApiError)) throw error;
    }
    await sleep(500);
  }
  return count;
}

export async function gather(
  yard: Yard,
  client: Stackyard,
  accepted: Map<string, { id: string; tag: string }[]>,
  statusOf: (id: string) => string,
): Promise<Evidence> {
  const orphans = await all((cursor) => client.orphans(undefined, { cursor, limit: 500 }));
  const inState = new Map<string, string[]>();
  for (const stack of accepted.keys()) inState.set(stack, (await yard.state(stack)).ids);
  const each = <T>(read: (stack: string) => T) => new Map([...accepted.keys()].map((stack) => [stack, read(stack)]));
  return {
    ledger: yard.cloud.ledger(),
    accepted: each((stack) => (accepted.get(stack) ?? []).map(({ id, tag }) => ({ tag, status: statusOf(id) }))),
    live: each((stack) => yard.cloud.things(stack)),
    inState,
    reported: each((stack) =>
      orphans.filter((orphan) => `${orphan.project}/${orphan.stack}` === stack).map(({ urn }) => urn),
    ),
  };
}
