// Faults that strike a hook while it runs, or a rollout whose canary breaks during its soak.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { all } from "../../client/sdk/index.js";
import { until } from "../support/until.js";
import type { Yard } from "../support/yard.js";
import { reset, type Field } from "./faults.js";
import { BAD, type HookStart } from "./judge.js";

export const RELEASES = "release";
/** The errors that a fault may cause in a deployment of that project. */
export const releaseErrors = ["hook_interrupted", "check_failed", "check_inconclusive"];

/** Stands in for the tenants' services. A bad release passes its first check, and fails every later one. */
export async function startTenantServices() {
  const asked = new Set<string>();
  const server = createServer(({ url = "" }, response) => {
    response.statusCode = url.startsWith(`/${BAD}/`) && asked.has(url) ? 500 : 200;
    asked.add(url);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export function hookStarts({ cloud }: Yard): HookStart[] {
  const file = join(cloud.dir, "hooks.jsonl");
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line));
}

let stacks = 0;

function deployNew({ yard, apis, tenantServices }: Field, role: string, hookMs: number) {
  const inputs = { cloud: yard.cloud.dir, health: tenantServices, tag: "good", hookMs };
  const request = { operation: "up", program: "release", inputs, labels: { role }, refresh: false } as const;
  return apis[0].client.deploy(`${RELEASES}/${role}-${++stacks}`, request);
}

/** Strikes once the hook of a new stack has started. Later faults may meet the rest of that deployment. */
const duringHook =
  (strike: (field: Field, id: string, run: { site: string; pid: number }) => unknown) => async (field: Field) => {
    const { yard } = field;
    const { id } = await deployNew(field, "hooked", 4000);
    field.extras.set(id, []);
    await until(() => hookStarts(yard).some(({ deployment }) => deployment === id), "the hook to start");
    const runs = yard.db.selectFrom("runs").selectAll().where("deployment_id", "=", id);
    const run = await runs.where("step", "=", "beforeUp").where("exited_at", "is", null).executeTakeFirst();
    if (!run) return false;
    await strike(field, id, { site: run.site, pid: run.processes.runner.pid });
    return true;
  };

const hostOf = ({ hosts }: Field, site: string) => hosts.find(({ name }) => site.includes(`/${name}/`));

/** Strikes when a bad release has reached its canary. */
const duringSoak = (strike: (field: Field, id: string) => unknown) => async (field: Field) => {
  const { client } = field.apis[0];
  const first = await Promise.all(["canary", "later"].map((role) => deployNew(field, role, 0)));
  const ended = await Promise.all(first.map(({ id }) => client.wait(id)));
  if (ended.some(({ status }) => status !== "succeeded")) return false;
  const { id } = await client.startRollout({
    stacks: ended.map(({ stack }) => `${RELEASES}/${stack}`),
    set: { tag: BAD },
    waves: [{ selector: "role=canary" }],
    soakSeconds: 4,
    onFailure: field.pick(["halt", "rollback"] as const),
  });
  await until(async () => (await client.rollout(id)).status !== "running", "the soak");
  await strike(field, id);
  return true;
};

export const releaseFaults: Record<string, (field: Field) => Promise<boolean>> = {
  "kill a hook's runner": duringHook((_field, _id, { pid }) => process.kill(pid, "SIGKILL")),
  "kill a hook's worker": duringHook((field, _id, { site }) => {
    const host = hostOf(field, site);
    return host.worker.kill().then(host.restart);
  }),
  "kill a hook's host": duringHook((field, _id, { site }) => {
    const host = hostOf(field, site);
    return field.yard.killHost(host.name).then(host.restart);
  }),
  "reset a hook's deployment": duringHook(({ yard }, id) => reset(yard, `deployment/${id}`)),
  "break a canary, and kill its pool's workers": duringSoak(({ hosts }) =>
    Promise.all(hosts.filter(({ pool }) => pool === "default").map((host) => host.worker.kill().then(host.restart))),
  ),
  "break a canary, and terminate its rollout": duringSoak(({ yard }, id) =>
    // Its workflow has ended already if the check was quicker.
    yard.temporal.workflow
      .getHandle(`rollout/${id}`)
      .terminate()
      .catch((error) => /already completed|not found/i.test(String(error)) || Promise.reject(error)),
  ),
};

/** Waits until no rollout moves by itself any more, and gives them all. */
export function settledRollouts({ apis: [{ client }] }: Field) {
  return until(async () => {
    const rollouts = await all((cursor) => client.rollouts({ cursor }));
    const moves = rollouts.some(
      ({ status, counts, rollbackDue }) =>
        status === "running" || status === "soaking" || counts.running > 0 || rollbackDue,
    );
    return !moves && rollouts;
  }, "the rollouts to stop");
}
