// The faults of a chaos run. Each returns false when it finds nothing to act on, and mends what it breaks.
import { readdirSync, rmSync, statfsSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Stackyard } from "../../client/sdk/index.js";
import type { Postgres } from "../support/postgres.js";
import type { startProxy } from "../support/proxy.js";
import { isRunning, type Service } from "../support/service.js";
import type { Yard } from "../support/yard.js";
import type { ChaosSource } from "./source.js";

export interface Host {
  name: string;
  pool: string;
  worker: Service;
  /** Its way to Temporal. */
  proxy: Awaited<ReturnType<typeof startProxy>>;
  restart(): Promise<void>;
}

export interface Field {
  yard: Yard;
  postgres: Postgres;
  source: ChaosSource;
  /** The URL that the releases' checks ask. */
  tenantServices: string;
  hosts: Host[];
  apis: { url: string; client: Stackyard; restart(): Promise<void> }[];
  /** The deployments that the faults themselves have asked for, each with the errors that it may end in. */
  extras: Map<string, string[]>;
  pick<T>(items: T[]): T;
}

/** A run that is in the middle of an `up`, where a fault does the most harm. */
async function victim({ yard, pick }: Field) {
  const runs = await yard.db
    .selectFrom("runs")
    .selectAll()
    .where("exited_at", "is", null)
    .where("step", "=", "up")
    .where("stack_id", "like", "chaos/%")
    .orderBy("key")
    .execute();
  const live = runs
    .map((run) => ({
      id: run.deployment_id,
      stack: run.stack_id,
      site: run.site,
      ...run.processes,
    }))
    .filter(
      ({ enginePid, stack, startedAt }) =>
        isRunning(enginePid) &&
        yard.cloud.ledger({ stack, event: "start", op: "create" }).some(({ time }) => time > startedAt),
    );
  return live.length > 0 ? pick(live) : undefined;
}

export type Victim = NonNullable<Awaited<ReturnType<typeof victim>>>;
export const during =
  (act: (run: Victim, field: Field, host: Host) => unknown) =>
  async (field: Field): Promise<boolean> => {
    const run = await victim(field);
    if (!run) return false;
    try {
      await act(run, field, field.hosts.find(({ name }) => run.site.includes(`/${name}/`)) as Host);
      return true;
    } catch (error) {
      // The victim ended first.
      if (/ESRCH|already completed|not found/i.test(String(error))) return false;
      throw error;
    }
  };

export const reset = (yard: Yard, id: string) =>
  yard.temporalCli(["workflow", "reset", "--workflow-id", id, "--type", "FirstWorkflowTask", "--reason", "chaos"]);

export const faults: Record<string, (field: Field) => Promise<boolean>> = {
  "kill a runner": during((run) => process.kill(run.runner.pid, "SIGKILL")),
  "kill a worker": during((_run, _field, host) => host.worker.kill().then(host.restart)),
  cancel: during((run, { pick, apis }) => pick(apis).client.cancel(run.id)),
  "kill a host": during((_run, { yard }, host) => yard.killHost(host.name).then(host.restart)),
  "terminate a deployment": during((run, { yard }) =>
    yard.temporal.workflow.getHandle(`deployment/${run.id}`).terminate(),
  ),
  "short store outage": during((_run, { postgres }) =>
    postgres
      .pause()
      .then(() => sleep(2000))
      .then(postgres.resume),
  ),
  "reset a deployment": during((run, { yard }) => reset(yard, `deployment/${run.id}`)),
  "force cancel": during((run, { yard }) =>
    yard.temporal.workflow.getHandle(`stack/${run.stack}`).signal("forceCancel"),
  ),
  "freeze a worker": during(async (_run, _field, { worker }) => {
    worker.child.kill("SIGSTOP");
    await sleep(8000);
    worker.child.kill("SIGCONT");
  }),
  "kill an engine": during((run) => process.kill(run.enginePid, "SIGKILL")),
  "terminate a queue": during((run, { yard }) => yard.temporal.workflow.getHandle(`stack/${run.stack}`).terminate()),
  "cut a worker off": during(async (_run, _field, { proxy }) => {
    proxy.cut();
    await sleep(8000);
    proxy.heal();
  }),
  "kill an API": during((_run, { pick, apis }) => pick(apis).restart()),
  "reset a queue": during((run, { yard }) => reset(yard, `stack/${run.stack}`)),
  "upgrade a worker": during((_run, _field, host) => host.worker.kill("SIGTERM").then(host.restart)),
  "lose Temporal's database": during(async (_run, { yard }) => {
    await yard.stopTemporal();
    for (const name of readdirSync(yard.dir)) if (name.startsWith("temporal.db")) rmSync(join(yard.dir, name));
    await yard.startTemporal();
  }),
  "fill a worker's disk": during(async (_run, { yard }, host) => {
    const filler = join(yard.dir, host.name, "filler");
    const { bavail, bsize } = statfsSync(join(yard.dir, host.name));
    // The worker may take some of the room first, and the disk is then full as well.
    await appendFile(filler, Buffer.alloc(bavail * bsize)).catch(() => undefined);
    await sleep(3000);
    rmSync(filler);
  }),
  "restart Temporal": during((_run, { yard }) => yard.stopTemporal().then(yard.startTemporal)),
  "freeze a runner": during((run) => process.kill(run.runner.pid, "SIGSTOP")),
  push: during((_run, { source }) => source.push()),
  "force-push": during((_run, { source }) => source.forcePush()),
  "push, and kill a runner": during(async (run, { source, apis }) => {
    source.push();
    await apis[0].client.sync("chaos");
    process.kill(run.runner.pid, "SIGKILL");
  }),
  "git outage": during((_run, { source }) => source.withOutage(() => sleep(8000))),
  "store outage of minutes": during(async (_run, { postgres, pick }) => {
    await postgres.pause();
    await sleep(pick([1, 2, 3, 4, 5]) * 60_000);
    await postgres.resume();
  }),
  "long store outage": during((_run, { postgres }) =>
    postgres
      .pause()
      .then(() => sleep(15_000))
      .then(postgres.resume),
  ),
};
