// A desk on which checks are really measured. The test stands in for the engine and for the workflows.
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { measureRollout, measureStack } from "../../activities/checks/after-deployment.js";
import { verifyHealth } from "../../activities/verify-health.js";
import { failure } from "../../model/deployments/status.js";
import { beginDeployment } from "../../service/deployments/begin.js";
import { finishDeployment } from "../../service/deployments/finish.js";
import { advanceRollout } from "../../service/rollouts/advance.js";
import { endRun, writeBatch } from "../../service/runs/runs.js";
import { openDesk } from "./desk.js";
import { writeFiles } from "./git.js";
import { tempDir } from "./yard.js";

/** The tenants' sites. A path answers 200, unless `statuses` has another status for its first part. */
export async function startSites(texts: Record<string, string> = {}) {
  const statuses = new Map<string, number>();
  const requests: { url: string; authorization?: string }[] = [];
  const server = createServer(({ url = "", headers }, response) => {
    requests.push({ url, authorization: headers.authorization });
    const status = statuses.get(url.split("/")[1]) ?? 200;
    // With 0, it never answers.
    if (status > 0) response.writeHead(status, { location: "/elsewhere" }).end(texts[url] ?? "the page's private text");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    ...{ port, statuses, requests, url: `http://127.0.0.1:${port}` },
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export type CheckDesk = Awaited<ReturnType<typeof openCheckDesk>>;

/** Each entry of `programs` is a program of the project `shop` with these checks. `waitFor` lets a test move the clock. */
export async function openCheckDesk(
  programs: Record<string, object[]>,
  { settings = {}, variables = {}, waitFor = (_ms: number): unknown => undefined } = {},
) {
  const folder = tempDir();
  for (const [name, checks] of Object.entries(programs)) {
    const project = { name: "shop", runtime: "yaml", config: { title: { default: "none" } }, stackyard: { checks } };
    writeFiles(folder, { [`${name}/Pulumi.yaml`]: JSON.stringify(project) });
  }
  const desk = await openDesk({}, { programs: folder, ...settings }, variables);
  const sites = await startSites();
  const { service, db } = desk;
  const context = { ...service, task: { handOverIfUnwanted() {}, reportProgress() {} } } as never;
  const ask = (route: string, body?: object) => desk.ask("admin", route, body);

  /** Takes an `up` through its checks to its end. By default, its output `url` is its own part of the sites. */
  async function carryOut(id: string, outputs?: object) {
    const plan = await beginDeployment(service, id, false);
    if (!plan) return ask(`GET /v1/deployments/${id}`);
    const { run } = await desk.claim(id);
    await writeBatch(db, run!, { number: 1, events: [], started: true });
    const given = { url: `${sites.url}/${plan.stack}`, ...outputs };
    await endRun(db, run!, { outcome: "succeeded", clean: true, outputs: given });
    let error = null;
    try {
      for (let wait; plan.checks && (wait = await verifyHealth(context, id, false));) await waitFor(wait.sleepMs);
    } catch (thrown) {
      if (!thrown.code) throw thrown;
      error = failure(thrown.code, thrown.message);
    }
    await finishDeployment(service, id, error);
    return ask(`GET /v1/deployments/${id}`);
  }

  const submit = (name: string, request: object) =>
    ask(`POST /v1/stacks/shop/${name}/deployments`, { operation: "up", ...request });

  return {
    ...{ desk, service, context, sites, ask, submit, carryOut },
    up: async (name: string, request: object, outputs?: object) => carryOut((await submit(name, request)).id, outputs),

    /** Does all that a rollout can do without waiting, and gives it with how long its workflow would sleep. */
    async advance(id: string) {
      while (true) {
        const wait = await advanceRollout(service, id);
        for (const pool of wait?.measureIn ?? []) await measureRollout(context, id, pool);
        const { items } = await ask(`GET /v1/rollouts/${id}/stacks?status=running`);
        for (const { deploymentId } of items) await carryOut(deploymentId);
        if (items.length > 0 || wait?.sleepMs === 0) continue;
        return { ...(await ask(`GET /v1/rollouts/${id}`)), sleepMs: wait?.sleepMs };
      }
    },
    /** Asks for the stack's checks, and gives their results. */
    async check(name: string) {
      const { deploymentId, after } = await ask(`POST /v1/stacks/shop/${name}/check`);
      await measureStack(context, deploymentId, "request");
      return (await ask(`GET /v1/deployments/${deploymentId}/measurements?after=${after}`)).items.toReversed();
    },
    async close() {
      sites.stop();
      await desk.close();
      rmSync(folder, { recursive: true });
    },
  };
}
