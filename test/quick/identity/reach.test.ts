// The ways in which a stack could come by another's secrets: references, and labels.
import { afterAll, beforeAll, expect, test } from "vitest";
import { REFERENCE_TYPE } from "../../../model/stacks/references.js";
import { beginDeployment } from "../../../service/deployments/begin.js";
import { reportWorker } from "../../../service/monitoring/workers.js";
import { refusalOfReference } from "../../../service/stacks/references.js";
import { fillInReaders } from "../../../store/migrations/format-9.js";
import { replaceResources } from "../../../store/resources.js";
import { setServiceValue } from "../../../store/service-values.js";
import { getStack } from "../../../store/stacks.js";
import { openDesk, type Desk } from "../../support/desk.js";

let desk: Desk;
beforeAll(async () => {
  desk = await openDesk({ team: { scopes: ["read", "deploy"], selector: "team=a" } });
});
afterAll(() => desk.close());

const teamStack = () => desk.deployedStack({ labels: { team: "a" } });

test("a run references a stack if its actor could read that one's secrets, or if readableBy covers it", async () => {
  const [reader, sibling, others] = [await teamStack(), await teamStack(), await desk.deployedStack()];
  const { id } = await desk.ask("team", `POST ${reader.path}/deployments`, { operation: "preview" });
  const refusalOf = (stack: { id: string }, rule: "any" | "dependencies" = "any") =>
    refusalOfReference(desk.db, id, stack.id, rule);
  expect([await refusalOf(sibling), await refusalOf(others)]).toEqual([
    undefined,
    expect.stringContaining("readable by the project shop"),
  ]);
  await desk.ask("admin", `PATCH ${others.path}`, { readableBy: { projects: ["shop"], selector: "team=b" } });
  expect(await refusalOf(others)).toBeDefined();
  await desk.ask("admin", `PATCH ${others.path}`, { readableBy: { projects: ["shop"] } });
  expect([await refusalOf(others), await refusalOf(others, "dependencies")]).toEqual([
    undefined,
    expect.stringContaining("only the stacks that it depends on"),
  ]);
});

test("the upgrade makes each stack readable by the projects that reference it", async () => {
  const [reader, cluster] = [await teamStack(), await desk.deployedStack()];
  const reference = {
    urn: `urn:pulumi:s::shop::${REFERENCE_TYPE}::cluster`,
    id: `organization/${cluster.id}`,
    parent: null,
    protect: false,
    external: true,
  };
  await replaceResources(desk.db, await getStack(desk.db, reader.id), [reference]);
  await setServiceValue(desk.db, "readers to fill in", "yes");
  await fillInReaders(desk.db);
  expect((await desk.ask("admin", `GET ${cluster.path}`)).settings.readableBy).toEqual({ projects: ["shop"] });
});

test("no way of labelling gives a stack a secret that the labeller may not read", async () => {
  await desk.ask("admin", "PATCH /v1/shared-values/keys", { selector: "gets=keys", secrets: { key: "canary" } });
  await desk.ask("admin", "PATCH /v1/shared-values/plain", { selector: "gets=plain", set: { title: "open" } });
  await desk.ask("admin", `PATCH ${(await desk.deployedStack()).path}`, { readableBy: { selector: "gets=outputs" } });
  const stack = await teamStack();
  async function statuses(gets: string) {
    const labels = { gets, team: "a" };
    const answers = [
      await desk.send("team", `POST ${stack.path}/deployments`, { operation: "preview", labels }),
      await desk.send("team", `POST ${stack.path}-${gets}/deployments`, { operation: "up", program: "site", labels }),
      await desk.send("team", "POST /v1/apply", { stacks: [{ stack: stack.id, labels }], dryRun: true }),
      await desk.send("team", `PATCH ${stack.path}`, { labels }),
    ];
    return answers.map(({ status }) => status);
  }
  expect([await statuses("keys"), await statuses("outputs")].flat()).toEqual(Array(8).fill(403));
  expect(await statuses("plain")).toEqual([202, 202, 200, 200]);
});

test("the workers' slots in use count only the runs that the caller may see", async () => {
  const { id } = await desk.ask("admin", `POST ${(await desk.deployedStack()).path}/deployments`, { operation: "up" });
  await beginDeployment(desk.service, id, false);
  await desk.claim(id);
  await reportWorker(desk.service, id, { version: "", pulumi: "", pool: "default", slots: 1, sandbox: false });
  const running = async (token: string) => (await desk.ask(token, "GET /v1/workers")).items[0].running;
  expect([await running("admin"), await running("team")]).toEqual([1, 0]);
});
