// Promoting from another stack: `versionOf` and `withInputs`.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { failure } from "../../model/deployments/status.js";
import { specOf } from "../../service/deployments/request.js";
import { advanceRollout } from "../../service/rollouts/advance.js";
import { getDeployment } from "../../store/deployments.js";
import { openDesk, type Desk } from "../support/desk.js";

const PASSWORD = "staging's-password";
const PROGRAM = `import { defineProgram, secret, z } from "stackyard";
export default defineProgram({
  name: "app",
  inputs: z.object({ db: secret(z.object({ key: z.string() })).optional(), url: z.string().optional() }),
  run: () => ({}),
});`;

let desk: Desk;
beforeAll(async () => {
  desk = await openDesk({
    deployer: { scopes: ["read", "deploy"] },
    outsider: { scopes: ["read", "deploy"], projects: ["other"] },
  });
  writeFileSync(join(desk.dir, "programs", "app.ts"), PROGRAM);
});
afterAll(() => desk.close());

type Stack = { id: string; path: string };
const up = (stack: Pick<Stack, "path">, request: object, token = "admin") =>
  desk.send(token, `POST ${stack.path}/deployments`, { operation: "up", ...request });
const specOfDeployment = async (id: string) => specOf(desk.service.store, await getDeployment(desk.db, id));
const lastOf = async (stack: Stack) => (await desk.ask("admin", `GET ${stack.path}`)).lastDeployment.id;
const retag = async (stack: Stack, tag: string) => (await up(stack, { set: { image: { tag } } })).body.id;
const staged = () => desk.deployedStack({ inputs: { image: { tag: "1.10", repo: "staging" }, "a.b": [1], seats: 1 } });

test("an up takes the named inputs with the version, and keeps its others", async () => {
  const staging = await staged();
  const prod = await desk.deployedStack({ inputs: { image: { tag: "1.9", repo: "prod" }, seats: 50, old: true } });
  await retag(staging, "only-queued");
  const request = { versionOf: staging.id, withInputs: ["image.tag", "a\\.b"], set: { old: null } };
  const { version } = await desk.ask("admin", `GET ${staging.path}`);
  const spec = await specOfDeployment((await up(prod, request, "deployer")).body.id);
  expect([spec.version, spec.inputs]).toEqual([
    version,
    { image: { tag: "1.10", repo: "prod" }, "a.b": [1], seats: 50 },
  ]);
  expect((await up({ path: "/v1/stacks/shop/fresh" }, { versionOf: staging.id })).body).toMatchObject({
    program: "site",
    version,
  });
});

test("a repeat and a retry keep what was taken at first", async () => {
  const [staging, prod] = [await staged(), await desk.deployedStack()];
  const send = async () => {
    const body = { operation: "up", versionOf: staging.id, withInputs: ["image.tag"] };
    const headers = { authorization: "Bearer admin", "idempotency-key": "once" };
    return (await desk.app.inject({ method: "POST", url: `${prod.path}/deployments`, body, headers })).json().id;
  };
  const id = await send();
  await desk.carryOut(await retag(staging, "broken"), failure("resource_failed", "Planned."));
  expect(await send()).toBe(id);
  await desk.carryOut(id, failure("resource_failed", "Planned."));
  const retry = await desk.ask("admin", `POST /v1/deployments/${id}/retry`, {});
  expect((await specOfDeployment(retry.id)).inputs).toEqual({ image: { tag: "1.10" } });
});

test("it is refused with the reason, unless the stack really runs those inputs", async () => {
  const [staging, failed, targeted, prod] = [await staged(), await staged(), await staged(), await staged()];
  await desk.carryOut(await retag(failed, "broken"), failure("resource_failed", "Planned."));
  await desk.carryOut((await up(targeted, { targets: ["**::a"] })).body.id);
  const from = (...withInputs: string[]) => ({ versionOf: staging.id, withInputs });
  for (const [request, reason] of [
    [from("image.tag", "image.digest"), `image.digest is not among the inputs of ${staging.id}`],
    [from("constructor"), "constructor is not among"],
    [from("image"), "Name its fields: image.tag, image.repo"],
    [{ ...from("image.tag"), set: { image: null } }, "is also set by this request"],
    [{ ...from("seats"), version: "latest" }, "either a version or a stack to take it from"],
    [{ ...from("seats"), program: "app" }, 'runs the program "site"'],
    [{ ...from("seats"), operation: "refresh" }, "Only an update or a preview can take another stack's version"],
    [{ withInputs: ["seats"] }, "name the stack whose version to take"],
    [{ versionOf: failed.id }, "has not succeeded"],
    [{ versionOf: targeted.id, withInputs: ["seats"] }, "had targets"],
    [{ versionOf: "shop/missing" }, "There is no stack shop/missing"],
  ] as const) {
    expect((await up(prod, request)).body.detail).toContain(reason);
  }
  expect((await up({ path: "/v1/stacks/other/a" }, from("seats"), "outsider")).status).toBe(403);
  expect(await lastOf(prod)).toBe(prod.first);
});

test("a secret input is copied only for who may read it, and stays masked", async () => {
  const inProject = await desk.deployedStack({ inputs: { key: { value: PASSWORD, secret: true } } });
  const inputs = { db: { key: PASSWORD }, url: `db://${PASSWORD}@host` };
  const inModule = await desk.deployedStack({ program: "app", inputs });
  for (const [staging, path] of [
    [inProject, "key"],
    [inModule, "db.key"],
  ] as const) {
    const prod = { path: `${staging.path}-prod` };
    const request = { versionOf: staging.id, withInputs: [path] };
    expect((await up(prod, request, "deployer")).status).toBe(403);
    const { body } = await up(prod, request);
    expect(JSON.stringify((await specOfDeployment(body.id)).inputs)).toContain(PASSWORD);
    await desk.carryOut(body.id);
    const shown = [`GET ${prod.path}`, `GET /v1/deployments/${body.id}`, "GET /v1/audit"];
    for (const route of shown) expect(JSON.stringify([body, await desk.ask("admin", route)])).not.toContain(PASSWORD);
    expect((await desk.ask("admin", `GET /v1/audit?action=secret.read&target=${staging.id}`)).items).toMatchObject([
      { outcome: "allowed", details: { what: `the inputs ${path}` } },
    ]);
  }
  const probe = (path: string, token: string) => up(inModule, { versionOf: inModule.id, withInputs: [path] }, token);
  expect((await probe("db.missing", "deployer")).status).toBe(403);
  expect((await probe("url", "admin")).body.detail).toContain("another stack would show it");
});

test("a dry run ships the inputs that it showed, though staging has moved on", async () => {
  const [staging, prod] = [await staged(), await desk.deployedStack()];
  const request = { versionOf: staging.id, withInputs: ["image.tag"], selector: prod.selector, dryRun: true };
  const dryRun = await desk.ask("deployer", "POST /v1/rollouts", request);
  await advanceRollout(desk.service, dryRun.id);
  const preview = await lastOf(prod);
  await desk.carryOut(preview);
  await advanceRollout(desk.service, dryRun.id);
  await desk.carryOut(await retag(staging, "newer"));

  await advanceRollout(desk.service, (await desk.ask("deployer", "POST /v1/rollouts", { from: dryRun.id })).id);
  const shipped = await lastOf(prod);
  expect(shipped).not.toBe(preview);
  for (const id of [preview, shipped]) expect((await specOfDeployment(id)).inputs).toEqual({ image: { tag: "1.10" } });
});
