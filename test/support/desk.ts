// The API and the service in the test's own process, on a real store. Nothing reaches Temporal or Pulumi: the test
// makes the calls that a workflow and a runner would make, so it can stop a deployment at any moment of its life.
import { sql } from "kysely";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { createApp } from "../../api/app.js";
import { UNKNOWN, type ResourceChange } from "../../model/deployments/changes.js";
import type { Failure } from "../../model/deployments/deployment.js";
import { traitsOf } from "../../model/deployments/operations.js";
import type { EngineStep } from "../../model/deployments/plan.js";
import type { Grant } from "../../model/identity/grants.js";
import { adminScopes } from "../../model/identity/settings.js";
import type { RunResult } from "../../model/runs/run.js";
import { loadSettings } from "../../server/settings.js";
import { beginDeployment } from "../../service/deployments/begin.js";
import { finishDeployment } from "../../service/deployments/finish.js";
import { checkStep } from "../../service/deployments/guards.js";
import { publishTokens } from "../../service/identity/publish.js";
import { closeService, openService } from "../../service/open.js";
import { policyScopesOf } from "../../service/policies/scopes.js";
import { claimRun, endRun, writeBatch } from "../../service/runs/runs.js";
import { handOverOutputs } from "../../service/state/handover.js";
import { getDeployment } from "../../store/deployments.js";
import { findStack } from "../../store/stacks.js";
import { makeKey } from "./keys.js";
import { createSqliteStore } from "./migrated.js";
import { tempDir } from "./yard.js";

const PROJECT_FILE = "name: shop\nruntime: yaml\nconfig:\n  title: { default: none }\n  aws:region: { value: north }\n";

export type Desk = Awaited<ReturnType<typeof openDesk>>;
type Rights = Grant;
interface Ending extends Partial<RunResult> {
  /** The IDs of the stacks that it references. */
  reads?: string[];
  /** For a preview: the outputs that it cannot know yet. */
  outputChanges?: string[];
}

/** Each token's value is its name. The token `admin` has every right, and the program `site` serves the project `shop`. */
export async function openDesk(tokens: Record<string, Rights> = {}, more: object = {}, variables: object = {}) {
  const dir = tempDir();
  mkdirSync(join(dir, "programs", "site"), { recursive: true });
  writeFileSync(join(dir, "programs", "site", "Pulumi.yaml"), PROJECT_FILE);
  const profile = { provider: "env", variables: { ROLE: "any" } };
  const settings = {
    programs: "programs",
    engine: { sandbox: false },
    profiles: { prod: profile, tenants: profile },
    tokens: Object.entries(tokens).map(([name, rights]) => ({ name, token: { env: `TOKEN_${name}` }, ...rights })),
    ...more,
  };
  writeFileSync(join(dir, "stackyard.yaml"), JSON.stringify(settings));
  const env = {
    STACKYARD_SETTINGS: join(dir, "stackyard.yaml"),
    STACKYARD_DATABASE_URL: await createSqliteStore(join(dir, "store.db")),
    STACKYARD_ENCRYPTION_KEY: makeKey(),
    STACKYARD_TOKEN: "admin",
    ...Object.fromEntries(Object.keys(tokens).map((name) => [`TOKEN_${name}`, name])),
    ...variables,
  };
  const emptyState = (stackId: string) => handOverOutputs(service.store, stackId, "{}");
  const noTemporal = new Proxy(
    {},
    { get: (_none, name) => (name === "exportState" ? emptyState : async () => undefined) },
  );
  const service = await openService(await loadSettings({}, env), noTemporal as never, pino({ level: "silent" }));
  const app = await createApp(service, "test");
  await app.ready();
  const { db } = service.store;
  // No test here cuts the power, and the tables of guards commit tens of thousands of times.
  await sql`pragma synchronous = off`.execute(db);

  async function send(token: string, route: string, body?: object) {
    const [method, url] = route.split(" ");
    const response = await app.inject({
      method: method as "GET",
      url,
      body,
      headers: { authorization: `Bearer ${token}` },
    });
    const isJson = String(response.headers["content-type"]).includes("json");
    return { status: response.statusCode, body: isJson ? response.json() : response.body };
  }

  /** Sends a request that has to succeed, and gives its answer. */
  async function ask(token: string, route: string, body?: object) {
    const answer = await send(token, route, body);
    if (answer.status >= 300) throw new Error(`${route}: ${answer.status} ${JSON.stringify(answer.body)}`);
    return answer.body;
  }

  /** Tries to start an engine for the deployment's main step. Gives the run, or else why it may not start. */
  async function claim(id: string, namedStep?: EngineStep) {
    const row = await getDeployment(db, id);
    const stack = (await findStack(db, row.stack_id))!;
    const step = namedStep ?? ((traitsOf(row.operation).mainStep ?? "refresh") as EngineStep);
    const run = { key: `${id}/${step}/${stack.last_run}`, deploymentId: id, step };
    const policies = policyScopesOf(service.settings, row.operation);
    const job = { ...run, site: id, slots: 1, after: stack.last_run, takeoverMs: 600_000, policies };
    const processes = {
      hostname: "",
      bootId: "",
      runner: { pid: 0, start: "" },
      enginePid: 0,
      marker: id,
      startedAt: 0,
    };
    if ((await claimRun(db, job, processes)) === "claimed") return { run };
    return { refusal: await checkStep(db, row, stack, step, policies).catch((error) => error.code) };
  }

  /** Takes a deployment through its main step to its end. */
  async function carryOut(id: string, error: Failure | null = null, ending: Ending = {}) {
    const { reads, outputChanges, ...result } = ending;
    await beginDeployment(service, id, false);
    const { run, refusal } = await claim(id);
    if (!run) throw new Error(`The engine may not start: ${refusal}`);
    await writeBatch(db, run, { number: 1, events: [], started: true });
    if (outputChanges) {
      const { outputs } = (await findStack(db, (await getDeployment(db, id)).stack_id))!;
      result.outputs = { ...outputs, ...Object.fromEntries(outputChanges.map((name) => [name, UNKNOWN])) };
    }
    const references = reads?.map((stackId) => `organization/${stackId}`);
    await endRun(db, run, { outcome: error ? "failed" : "succeeded", clean: true, references, ...result });
    await finishDeployment(service, id, error);
    return getDeployment(db, id);
  }

  /** Takes a destroy to its end, at which the stack is gone. */
  async function destroy(id: string) {
    await beginDeployment(service, id, false);
    for (const step of ["destroy", "removeStack"] as const)
      await endRun(db, (await claim(id, step)).run!, { outcome: "succeeded", clean: true });
    await finishDeployment(service, id, null);
  }

  /** Starts a deployment, and has its preview find these changes. */
  async function preview(id: string, planned: ResourceChange[]) {
    await beginDeployment(service, id, false);
    const { run } = await claim(id, "preview");
    await endRun(db, run, { outcome: "succeeded", clean: true, planned });
  }

  let stacks = 0;
  /** A new stack that has been deployed once. Its label `id` selects it alone. */
  async function deployedStack(request: object = {}) {
    stacks += 1;
    const id = `shop/s${stacks}`;
    const { id: first } = await ask("admin", `POST /v1/stacks/${id}/deployments`, {
      operation: "up",
      program: "site",
      ...request,
    });
    await carryOut(first);
    await ask("admin", `PATCH /v1/stacks/${id}`, { labels: { id } });
    return { id, path: `/v1/stacks/${id}`, selector: `id=${id}`, first };
  }

  return {
    dir,
    env,
    service,
    app,
    db,
    send,
    ask,
    claim,
    carryOut,
    destroy,
    preview,
    deployedStack,
    /** Does what a restart of the API with other rights does. Null removes a token. */
    changeTokens(changes: Record<string, Rights | null> = {}) {
      const all = Object.entries({ admin: { scopes: adminScopes }, ...tokens, ...changes });
      return publishTokens(
        service,
        all.flatMap(([name, rights]) => (rights ? [{ kind: "token" as const, name, ...rights }] : [])),
      );
    },
    async close() {
      await app.close();
      await closeService(service);
      rmSync(dir, { recursive: true });
    },
  };
}
