// The console's actions on resources and states, carried out by the real engine on a real Kubernetes API server.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { afterAll, expect, test } from "vitest";
import { button, confirm, consoleOnYard, expectNoFlaws, hasStatus, phone, shows } from "../../support/console.js";
import { startCluster, type Cluster } from "../../support/kubernetes.js";
import { fullPulumi } from "../../support/tools.js";
import { until } from "../../support/until.js";
import { fixturePrograms, tempDir } from "../../support/yard.js";

/** Each map is a ConfigMap. The Pod never starts, since the cluster has no node, so its create goes on waiting. */
const PROGRAM = `import { ConfigMap } from "@pulumi/kubernetes/core/v1/configMap.js";
import { Pod } from "@pulumi/kubernetes/core/v1/pod.js";
export default {
  name: "maps",
  plugins: ["kubernetes"],
  hooks: [
    { name: "announce", when: "before-up", run: ["echo", "on its way"] },
    { name: "backup", when: "before-destroy", run: ["false"] },
  ],
  run({ inputs, stack }) {
    const made = Object.entries(inputs.maps).map(([name, { object = name, ...options }]) =>
      new ConfigMap(name, { metadata: { name: stack + "-" + object, labels: { stack } } }, options));
    const pod = { metadata: { name: stack }, spec: { containers: [{ name: "app", image: "app" }] } };
    if (inputs.pod) new Pod("app", pod, { dependsOn: made });
  },
};`;

const programs = tempDir();
let cluster: Cluster;
afterAll(async () => {
  await cluster?.stop();
  rmSync(programs, { recursive: true });
});
const site = consoleOnYard(async () => {
  writeFileSync(join(programs, "maps.ts"), PROGRAM);
  cluster = await startCluster({ controllers: true });
  return { ...(await fullPulumi()), programs: [programs, fixturePrograms] };
});

function upOf(inputs: object, more: object = {}) {
  const config = { "kubernetes:kubeconfig": cluster.kubeconfigPath };
  return { operation: "up", program: "maps", inputs, config, refresh: false, health: false, ...more } as never;
}

async function up(stack: string, maps: object) {
  expect((await site.yard.deploy(`shop/${stack}`, upOf({ maps }))).error).toBeNull();
}

async function objectsOf(stack: string) {
  const names = await cluster.kubectl(["get", "configmaps", "-l", `stack=${stack}`, "-o", "name"]);
  return names.match(/(?<=-)\w+$/gm) ?? [];
}

async function namesIn(stack: string) {
  const { items } = await site.client.stackResources(`shop/${stack}`);
  return items.flatMap(({ type, name }) => (type.startsWith("pulumi:") ? [] : name)).sort();
}

const rowOf = (page: Page, name: string) =>
  page.getByRole("dialog").getByRole("row", { name: new RegExp(`^${name} `) });

async function succeeds(page: Page, title: RegExp) {
  await page.getByRole("heading", { level: 1, name: title }).waitFor();
  expect((await site.yard.final(page.url().split("/").at(-1))).error).toBeNull();
  await hasStatus(page, "Succeeded");
}

test("an approver on a phone sees what is replaced and which hook will run, and approves", async () => {
  await up("moved", { settings: {} });
  const request = upOf({ maps: { settings: { object: "renamed" } } }, { requireApproval: true });
  const { id } = await site.yard.deploy("shop/moved", request);
  const page = await site.open(`/deployments/${id}`, undefined, phone);
  await page.locator(".resource.destructive", { hasText: "moved-renamed" }).waitFor();
  await expectNoFlaws(page, "approval");
  await button(page, "Approve").tap();
  expect(await rowOf(page, "settings").innerText()).toMatch(/ConfigMap\s+Will be replaced/);
  expect(await page.getByRole("dialog").getByRole("listitem").innerText()).toMatch(/Will run[^]*echo "on its way"/);
  await page.getByLabel("Comment").fill("Agreed");
  await expectNoFlaws(page, "approve");
  await confirm(page, "Approve").tap();
  await succeeds(page, /^Deploy/);
  await shows(page, "1 replaced");
  await shows(page, "admin: Agreed");
  await page.getByRole("region", { name: "Hooks" }).getByText("Succeeded").waitFor();
  expect(await page.getByRole("list", { name: "Steps" }).innerText()).not.toContain("tries");
  expect(await objectsOf("moved")).toEqual(["renamed"]);
});

test("a protected resource stops a destroy until it is unprotected, and a retained one is never called deleted", async () => {
  await up("ending", { plain: {}, guarded: { protect: true }, kept: { retainOnDelete: true } });
  const refused = await site.yard.deploy("shop/ending", {
    operation: "destroy",
    refresh: false,
    skipHooks: ["backup"],
  });
  expect(refused.error.message).toContain("Unprotect it first");
  expect(refused.error.message).not.toContain("pulumi state");

  const page = await site.open(`/deployments/${refused.id}`);
  await button(page, "Retry").click();
  expect(await rowOf(page, "guarded").innerText()).toContain("Protected");
  expect(await confirm(page, "Destroy").count()).toBe(0);
  await expectNoFlaws(page, "protected");
  await page.getByRole("link", { name: "Go to its resources" }).click();
  await shows(page, "retained on delete");
  await expectNoFlaws(page, "resources");
  await button(page, "Edit guarded").click();
  await confirm(page, "Unprotect").click();
  await succeeds(page, /^State edit/);

  await page.goto("/stacks/shop/ending/settings");
  await button(page, "Destroy").click();
  await shows(page, "This deletes 2 resources");
  expect(await rowOf(page, "kept").innerText()).toContain("Retained");
  await page.getByLabel("Skip backup").check();
  await page.getByLabel(/to confirm/).fill("shop/ending");
  await confirm(page, "Destroy").click();
  await succeeds(page, /^Destroy/);
  await shows(page, "2 deleted, 1 retained");
  await shows(page, "Retained: kept.");
  await expectNoFlaws(page, "destroyed");
  expect(await objectsOf("ending")).toEqual(["kept"]);
});

test("a deploy that is cancelled while a Pod starts leaves the stack partly updated", async () => {
  const { id } = await site.yard.submit("shop/stuck", upOf({ maps: { settings: {} }, pod: true }));
  const page = await site.open(`/deployments/${id}`);
  await until(async () => (await cluster.kubectl(["get", "pods", "-o", "name"])).includes("stuck"));
  await button(page, "Cancel").click();
  await confirm(page, "Cancel the deploy").click();
  await hasStatus(page, "Cancelled");
  await shows(page, "1 created");
  await expectNoFlaws(page, "cancelled");
  await page.getByRole("link", { name: "shop/stuck" }).click();
  await hasStatus(page, "Partly updated");
});

test("restoring an older state says what it forgets, and can be undone", async () => {
  await up("older", { first: {} });
  await up("older", { first: {}, later: {} });
  const refused = await site.yard.final((await site.client.editState("shop/older", { restoreVersion: 2 })).id);
  expect(refused.error.code).toBe("edit_refused");
  const page = await site.open(`/deployments/${refused.id}`);
  await button(page, "Review and restore").click();
  await rowOf(page, "later").waitFor();

  await page.goto("/stacks/shop/older/state");
  await button(page, "Changes of version 3").click();
  await page.locator(".resource", { hasText: "added" }).getByText("later", { exact: true }).waitFor();
  await expectNoFlaws(page, "state");
  await button(page, "Restore version 2").click();
  await shows(page, "Stackyard will forget 1 resource");
  expect(await rowOf(page, "later").innerText()).toContain("stays in its cloud");
  await expectNoFlaws(page, "restore");
  await confirm(page, "Restore").click();
  await succeeds(page, /^State restore #/);
  await shows(page, "1 forgotten");
  expect([await namesIn("older"), await objectsOf("older")]).toEqual([["first"], ["first", "later"]]);
  const [restored] = (await site.client.stateVersions("shop/older")).items;
  expect((await site.client.compareState("shop/older", restored.version, { from: 2 })).resources).toEqual([]);

  await button(page, "Undo").click();
  await rowOf(page, "later").waitFor();
  await confirm(page, "Undo").click();
  await succeeds(page, /^State restore #8/);
  expect(await namesIn("older")).toEqual(["first", "later"]);
});

test("a resource is forgotten, imported again, and renamed", async () => {
  await up("edited", { first: {}, second: {} });
  const page = await site.open("/stacks/shop/edited/resources");
  await button(page, "Edit second").click();
  await page.getByLabel("Protect", { exact: true }).press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  await confirm(page, "Show what is forgotten").click();
  await confirm(page, "Forget").click();
  await succeeds(page, /^State edit #/);
  expect(await namesIn("edited")).toEqual(["first"]);

  await page.goto("/stacks/shop/edited/resources");
  await button(page, "Import").click();
  await page.getByRole("dialog").getByLabel(/^Type/).fill("kubernetes:core/v1:ConfigMap");
  await page.getByLabel("Its name in the program").fill("back");
  await page.getByLabel("Its ID in its cloud").fill("default/edited-second");
  await confirm(page, "Import").click();
  await succeeds(page, /^State edit #/);

  await page.goto("/stacks/shop/edited/resources");
  await button(page, "Edit back").click();
  await page.getByLabel("Rename", { exact: true }).check();
  await page.getByLabel("New name").fill("second");
  await confirm(page, "Rename").click();
  await succeeds(page, /^State edit #/);
  expect(await namesIn("edited")).toEqual(["first", "second"]);
});

test("a create that was cut off is adopted", async () => {
  const { yard } = site;
  const { id } = await yard.submit("shop/cut", yard.things({ things: { a: { gate: "never" } } }, { refresh: false }));
  const create = await yard.cloud.sees({ stack: "shop/cut", event: "start" });
  process.kill(create.provider, "SIGKILL");
  await yard.final(id);
  const page = await site.open("/stacks/shop/cut");
  await hasStatus(page, "Partly updated");
  await button(page, "Adopt").click();
  await page.getByLabel("Its ID in its cloud").fill(create.id);
  await confirm(page, "Adopt").click();
  await succeeds(page, /^Adoption/);
  expect((await yard.state("shop/cut")).ids).toEqual([create.id]);
});

test("by keyboard alone: the palette, a secret on request, a pause, and a destroy", async () => {
  const { yard } = site;
  await yard.deploy("shop/keys", yard.things({}, { secrets: { password: "open-sesame" }, refresh: false }));
  const page = await site.open("/");
  async function press(name: RegExp) {
    const target = page.locator("a, button:not([aria-disabled=true])").filter({ hasText: name }).last();
    await target.waitFor();
    for (let tabs = 0; tabs < 120 && !(await target.evaluate((element) => element.matches(":focus"))); tabs++)
      await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
  }
  await shows(page, "Needs a person");
  await page.keyboard.press("Control+k");
  await page.keyboard.type("KEYS");
  await page
    .getByRole("option", { name: /shop\/keys/ })
    .first()
    .waitFor();
  await page.keyboard.press("Enter");

  await shows(page, "[secret]");
  expect(await page.content()).not.toContain("open-sesame");
  await press(/^Show secrets$/);
  await shows(page, "open-sesame");
  await press(/^Pause$/);
  await press(/^Resume$/);
  await button(page, "Pause").waitFor();

  await press(/^Settings$/);
  await press(/^Destroy$/);
  await shows(page, "This deletes 1 resource");
  await page.keyboard.type("shop/keys\n");
  await succeeds(page, /^Destroy/);
  expect(yard.cloud.things("shop/keys")).toEqual([]);
});
