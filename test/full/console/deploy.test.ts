import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { afterAll, expect, test } from "vitest";
import {
  field,
  group,
  hasFocus,
  isMasked,
  issueOf,
  loseNextAnswer,
  press,
  storedText,
} from "../../support/console-forms.js";
import { button, consoleOnDesk, expectNoFlaws, shows } from "../../support/console.js";
import { Repository } from "../../support/git.js";
import { tempDir } from "../../support/yard.js";

const module = (more: string, name = "app") => `
import { defineProgram, secret, z } from "stackyard";
export default defineProgram({
  name: "${name}",
  inputs: z.object({
    seats: z.int().min(1).default(1).describe("How many people, as in \`5\`"),
    title: z.string().optional(),
    db: z.object({ password: secret(z.string()), size: z.int().optional() }).optional(),
    hosts: z.array(z.object({ name: z.string(), key: secret(z.string()) })).optional(),
    ${more}
  }),
  run: () => ({}),
});`;

const repository = new Repository(tempDir());
for (const [tag, more] of Object.entries({ v1: "legacyMode: z.boolean().optional(),", v2: "" })) {
  repository.commit({ "app.ts": module(more) }, `Release ${tag}`);
  repository.git("tag", tag);
}
afterAll(() => rmSync(repository.dir, { recursive: true }));

const site = consoleOnDesk(
  { colleague: { scopes: ["read", "deploy"] } },
  { sources: [{ name: "apps", git: repository.dir }] },
);

const KEY = "-----BEGIN KEY-----\nAAAA\n-----END KEY-----\n";

const appStack = async (request: object = {}) =>
  (await site.desk.deployedStack({ program: "app", version: "v1", ...request })).id;
const secretsOf = (id: string) => site.client.stack(id, { showSecrets: true });
const upsOf = async (id: string) => {
  const [project, stack] = id.split("/");
  return (await site.client.deployments({ project, stack, operation: "up" })).items;
};

/** Presses Deploy, and gives the deployment whose page opens. */
async function deploy(page: Page) {
  await press(page, "Deploy");
  await page.waitForURL(/\/deployments\/dep_/);
  return site.client.deployment(page.url().split("/").at(-1));
}

async function deployToEnd(page: Page) {
  const deployment = await deploy(page);
  await site.desk.carryOut(deployment.id);
  return deployment;
}

async function openNew(program: string, stack: string) {
  const page = await site.open(`/new?program=${program}`);
  await field(page, "Project").first().fill("shop");
  await field(page, "Stack").first().fill(stack);
  return page;
}

test("a new stack's errors stand beside their fields, and the first has the focus", async () => {
  const taken = (await appStack()).split("/")[1];
  const page = await site.open("/new");
  await page.getByRole("link", { name: /^app/ }).click();
  await field(page, "Project").fill(" ");
  await press(page, "Deploy");
  expect(await issueOf(field(page, "Project"))).toBe("This is required.");
  await hasFocus(field(page, "Project"));

  await field(page, "Project").fill("my shop");
  await field(page, "Stack").fill(taken);
  await press(page, "Deploy");
  expect(await issueOf(field(page, "Project"))).toMatch(/^A name is 1 to 100 letters/);
  await field(page, "Project").fill("shop");
  await press(page, "Deploy");
  expect(await issueOf(field(page, "Stack"))).toMatch(/^There is already a stack/);

  await field(page, "Stack").fill("errors");
  await field(page, "Version").fill("v9");
  await press(page, "Deploy");
  expect(await issueOf(field(page, "Version"))).toContain("v9");
  await field(page, "Version").fill("");

  await field(page, "Seats").fill("many");
  await press(page, "Add DB");
  await press(page, "Deploy");
  expect(await issueOf(field(page, "Seats"))).toBe("This must be a number.");
  expect(await issueOf(field(page, "Password"))).toBe("This is required.");
  await hasFocus(field(page, "Seats"));
  expect(await page.getByRole("alert").count()).toBe(0);
  expect(await page.locator("form").innerText()).not.toContain("`");
  await expectNoFlaws(page, "deploy errors");

  await field(page, "Seats").fill("2");
  await press(page, "Remove DB");
  await press(page, "Add label");
  await page.keyboard.type("tier");
  await field(page, "Value of label 1").fill("free");
  await button(page, "Deploy").dblclick();
  await page.waitForURL(/\/deployments\//);
  expect(await upsOf("shop/errors")).toHaveLength(1);
  await site.desk.carryOut((await upsOf("shop/errors"))[0].id);
  expect(await secretsOf("shop/errors")).toMatchObject({ inputs: { seats: 2 }, labels: { tier: "free" } });
});

test("gke-cluster is filled in with its controls alone", async () => {
  const page = await openNew("gke-cluster", "gke");
  await press(page, "Deploy");
  expect(await issueOf(page.getByRole("group", { name: "API from" }))).toBe("This is required.");

  await field(page, "Name").fill("prod");
  await page.locator('[name="inputs.project"]').fill("acme-platform");
  await field(page, "Location").fill("europe-west1");
  await field(page, "Release channel").selectOption("STABLE");
  await press(page, "Add to API from");
  await page.keyboard.type("198.51.100.7/32");
  for (const name of ["unwanted", "general"]) {
    await press(page, "Add node pool");
    await page.keyboard.type(name);
  }
  await press(page, "Remove node pool 1");
  const pool = group(page, "Node pool 1");
  expect(await field(pool, "Machine type").getAttribute("placeholder")).toBe("Default: e2-standard-4");
  await field(pool, "Disk GB").fill("10");
  await field(pool, "Spot").selectOption("Yes");
  await press(pool, "Add label");
  await page.keyboard.type("example.com/role");
  await field(pool, "Value of label 1").fill("web");
  await press(pool, "Add taint");
  await page.keyboard.type("dedicated");
  await field(pool, "Effect").selectOption("NoSchedule");
  await press(page, "Deploy");
  expect(await issueOf(field(pool, "Disk GB"))).toBe("This must be at least 30.");
  await expectNoFlaws(page, "deploy gke");

  await field(pool, "Disk GB").fill("50");
  await field(pool, "Min per zone").fill("9");
  await press(page, "Deploy");
  expect(await issueOf(field(pool, "Max per zone"))).toMatch(/^This .* below “Min per zone”\.$/);
  await field(pool, "Min per zone").fill("");
  const taints = [{ key: "dedicated", effect: "NoSchedule" }];
  expect((await deploy(page)).request.inputs).toEqual({
    ...{ name: "prod", project: "acme-platform", location: "europe-west1", releaseChannel: "STABLE" },
    apiFrom: ["198.51.100.7/32"],
    nodePools: [{ name: "general", diskGb: 50, spot: true, labels: { "example.com/role": "web" }, taints }],
  });
});

test("tenant-service's unions, and a map that has a default, are filled in", async () => {
  const { example } = await site.client.program("tenant-service");
  const page = await openNew("tenant-service", "unions");
  await field(page, "Tenant").fill("acme");
  await field(page, "Image").fill(example.image as string);
  await field(page.getByRole("group", { name: "Cluster" }), "Profile").fill("prod");
  await field(page, "Kind of rollout").selectOption("Canary");
  await press(page, "Add step");
  await field(page, "Set weight").fill("20");
  await press(page, "Add step");
  await field(page, "Kind of step 2").selectOption("Pause");
  await field(page, "Duration").fill("5m");
  await shows(page, "Default: PASSWORD (length 32)");
  await press(page, "Change credentials");
  await field(page, "Length").fill("40");
  await expectNoFlaws(page, "deploy unions");
  expect((await deploy(page)).request.inputs).toMatchObject({
    rollout: { strategy: "canary", steps: [{ setWeight: 20 }, { pause: { duration: "5m" } }] },
    credentials: { PASSWORD: { length: 40 } },
  });
});

test("a preview shows beside the form and outlasts a reload, and only what was changed is sent", async () => {
  const id = await appStack({ inputs: { seats: 2, title: "Ours" } });
  const page = await site.open(`/stacks/${id}/deploy`);
  await field(page, "Seats").fill("3");
  await press(page, "Preview");
  const link = await page.getByRole("link", { name: "Open its log" }).getAttribute("href");
  await site.desk.carryOut(link.split("/").at(-1));
  await page.reload();
  await shows(page, "Succeeded");
  await field(page, "Why").fill("More people");
  expect(await page.getByText("The form has changed").count()).toBe(0);
  await field(page, "Seats").fill("4");
  await shows(page, "The form has changed since this preview");
  await page.getByLabel("Show the changes, and wait").check();
  await expectNoFlaws(page, "deploy preview");

  const { request, message } = await deploy(page);
  expect({ ...request, message }).toMatchObject({ requireApproval: true, message: "More people" });
  expect(request.set).toEqual({ seats: 4 });
});

test("neither Enter nor a pasted line adds a line end, and secrets are hidden, kept whole, and not stored by the browser", async () => {
  const id = await appStack();
  const page = await site.open(`/stacks/${id}/deploy`);
  await page.context().grantPermissions(["clipboard-write"]);
  await field(page, "Title").focus();
  await page.evaluate("navigator.clipboard.writeText('Ours\\n')");
  await page.keyboard.press("Control+v");
  await press(page, "Add DB");
  await field(page, "Password").fill("hunter2");
  await press(page, "Add host");
  await page.keyboard.type("one");
  await field(page, "Key").fill(KEY);
  await press(page, "Add secret");
  await page.keyboard.type("token");
  await field(page, "Value of secret 1").fill("open-sesame");
  for (const label of ["Password", "Key", "Value of secret 1"]) expect(await isMasked(field(page, label))).toBe(true);
  await press(group(page, "DB"), "Show");
  expect(await isMasked(field(page, "Password"))).toBe(false);
  await field(page, "Title").press("Enter");
  await page.getByRole("link", { name: "Open its log" }).waitFor();
  expect(await storedText(page)).toContain("Ours");
  expect(await storedText(page)).not.toMatch(/hunter2|AAAA|sesame/);
  await expectNoFlaws(page, "deploy secrets");

  await site.desk.carryOut((await site.client.stack(id)).lastDeployment.id);
  await deployToEnd(page);
  expect(await secretsOf(id)).toMatchObject({
    inputs: { title: "Ours", db: { password: "hunter2" }, hosts: [{ name: "one", key: KEY }] },
    secrets: { token: "open-sesame" },
  });
});

test("a stored secret stays until it is removed, and one in a changed list is asked for again", async () => {
  const inputs = { db: { password: "hunter2" }, hosts: [{ name: "one", key: "first-key" }] };
  const id = await appStack({ inputs, secrets: { kept: "open-sesame", unwanted: "abracadabra" } });
  const page = await site.open(`/stacks/${id}/deploy`);
  await press(page, "Remove unwanted");
  await press(page, "Remove password");
  await press(page, "Deploy");
  expect(await issueOf(field(page, "Password"))).toBe("This is required.");
  await press(page, "Keep password");
  await field(page, "Size").fill("5");
  await field(group(page, "Host 1"), "Name").fill("two");
  await press(page, "Deploy");
  expect(await issueOf(field(page, "Key"))).toMatch(/^Enter this secret again/);
  await expectNoFlaws(page, "deploy stored secrets");
  await field(page, "Key").fill("second-key");
  await deployToEnd(page);

  const stack = await secretsOf(id);
  expect(stack.secrets).toEqual({ kept: "open-sesame" });
  expect(stack.inputs).toEqual({ db: { password: "hunter2", size: 5 }, hosts: [{ name: "two", key: "second-key" }] });
});

test("a project's inputs and config take any value, and secrets", async () => {
  const config = { "aws:region": "north", "shop:db": { host: "a", key: { value: "hunter2", secret: true } } };
  const { id } = await site.desk.deployedStack({ config });
  const page = await site.open(`/stacks/${id}/deploy`);
  for (const [index, [name, kind, text]] of [
    ["zip", "Text", "01067"],
    ["size", "Number", "3"],
    ["pin", "Secret", "open-sesame"],
  ].entries()) {
    await press(page, "Add input");
    await page.keyboard.type(name);
    await field(page, `Kind of value of input ${index + 1}`).selectOption(kind);
    await field(page, `Value of input ${index + 1}`).fill(text);
  }
  await page.getByText("More", { exact: true }).click();
  await press(page, "Remove aws:region");
  await page.locator('[name="config.shop:db.host"]').fill("b");
  await expectNoFlaws(page, "deploy project");
  await deployToEnd(page);

  const stack = await secretsOf(id);
  expect(stack.inputs).toEqual({ zip: "01067", size: 3, pin: { value: "open-sesame", secret: true } });
  expect(stack.config).toEqual({ "shop:db": { ...config["shop:db"], host: "b" } });
});

test("a stack moves, by a short ID, to a version that has dropped one of its inputs", async () => {
  const id = await appStack({ inputs: { seats: 2, legacyMode: true } });
  const v2 = (await site.client.version("app", "v2")).id;
  const page = await site.open(`/stacks/${id}/deploy`);
  await field(page, "Legacy mode").waitFor();
  await field(page, "Version").fill(v2.slice("ver_".length, "ver_".length + 8));
  await shows(page, "This version does not take “Legacy mode”");
  await deployToEnd(page);
  expect(await site.client.stack(id)).toMatchObject({
    version: v2,
    inputs: expect.toSatisfy((inputs) => !("legacyMode" in inputs)),
  });
});

test("a stack whose source follows gets the fields of the latest version", async () => {
  const file = join(site.desk.dir, "programs", "local.ts");
  writeFileSync(file, module("legacyMode: z.boolean(),", "local"));
  const { id } = await site.desk.deployedStack({ program: "local", inputs: { seats: 2, legacyMode: true } });
  writeFileSync(file, module("region: z.string(),", "local"));
  await site.client.sync((await site.client.sources()).items.find(({ follow }) => follow).name);

  const page = await site.open(`/stacks/${id}/deploy`);
  await shows(page, "This version does not take “Legacy mode”");
  await field(page, "Region").fill("north");
  await deployToEnd(page);
  expect((await site.client.stack(id)).inputs).toEqual({ seats: 2, region: "north" });
});

test("a form that is sent again after a lost answer, and after a reload, deploys once", async () => {
  const id = await appStack();
  const page = await site.open(`/stacks/${id}/deploy`);
  await field(page, "Seats").fill("7");
  await loseNextAnswer(page, "POST");
  await press(page, "Deploy");
  await shows(page, "it will not be done twice");
  await hasFocus(page.getByRole("alert"));
  const [lost] = await upsOf(id);
  await site.desk.carryOut(lost.id);

  await page.reload();
  expect(await field(page, "Seats").inputValue()).toBe("7");
  expect((await deploy(page)).id).toBe(lost.id);
  expect(await upsOf(id)).toHaveLength(2);

  // That was answered, so the form starts afresh, and the same content is a new request.
  await page.goto(`/stacks/${id}/deploy`);
  await field(page, "Seats").waitFor();
  expect(await page.getByText("what you typed earlier").count()).toBe(0);
  expect((await deploy(page)).id).not.toBe(lost.id);
});

test("a new stack whose answer was lost is not made twice, though the reload has lost its secret", async () => {
  const page = await openNew("app", "lost");
  await press(page, "Add DB");
  await field(page, "Password").fill("hunter2");
  await loseNextAnswer(page, "POST");
  await press(page, "Deploy");
  await shows(page, "did not answer");
  await page.reload();
  expect(await field(page, "Password").inputValue()).toBe("");
  await field(page, "Password").fill("mistyped");
  await press(page, "Deploy");
  await shows(page, "Your earlier attempt did go through");
  expect(await upsOf("shop/lost")).toHaveLength(1);
});

test("a draft can be dropped, and the next caller does not get it", async () => {
  const page = await site.open(`/stacks/${await appStack({ inputs: { title: "Stored" } })}/deploy`);
  await field(page, "Title").fill("Typed");
  await page.reload();
  await press(page, "Start over");
  expect(await field(page, "Title").inputValue()).toBe("Stored");

  await field(page, "Title").fill("Typed");
  await page.request.post("/v1/sessions/browser", { headers: { authorization: "Bearer colleague", origin: site.url } });
  await page.reload();
  expect(await field(page, "Title").inputValue()).toBe("Stored");
  expect(await storedText(page)).not.toContain("Typed");
});

test("a stack that has changed since the form was shown is not deployed until the change is seen", async () => {
  const id = await appStack({ inputs: { seats: 2, title: "Old" } });
  const page = await site.open(`/stacks/${id}/deploy`);
  await field(page, "Seats").fill("3");
  await site.desk.carryOut((await site.client.deploy(id, { operation: "up", set: { title: "Theirs" } })).id);
  await page.reload();
  await press(page, "Deploy");
  await shows(page, `Nothing was done, because ${id} has changed since you opened this form.`);
  await shows(page, "That changed title.");
  expect(await upsOf(id)).toHaveLength(2);
  await expectNoFlaws(page, "deploy moved on");

  await press(page, "Load its new values, and keep my changes");
  expect(await field(page, "Title").inputValue()).toBe("Theirs");
  await deployToEnd(page);
  expect((await site.client.stack(id)).inputs).toEqual({ seats: 3, title: "Theirs" });
});
