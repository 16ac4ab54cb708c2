// Programs, their versions and their sources.
import { rmSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { button, confirm, consoleOnDesk, expectNoFlaws, MARKUP, shows } from "../../support/console.js";
import { deployTeam, rolloutOn, runRollout } from "../../support/fleet-console.js";
import { Repository } from "../../support/git.js";
import { tempDir } from "../../support/yard.js";

const repository = new Repository(tempDir());

/** Commits a version of a program that belongs to one test, and tags it `<program>-<version>`. */
function commit(program: string, version: string) {
  const project = `name: shop\nruntime: yaml\ndescription: Version ${version}\n`;
  repository.commit({ [`${program}/Pulumi.yaml`]: project }, `Release ${version} ${MARKUP}`);
  repository.git("tag", `${program}-${version}`);
}

async function release(program: string, ...versions: string[]) {
  for (const version of versions) {
    commit(program, version);
    await site.client.sync("apps");
  }
}

commit("first", "v1");
const site = consoleOnDesk({}, { sources: [{ name: "apps", git: repository.dir }] });
afterAll(() => rmSync(repository.dir, { recursive: true }));

test("a sync says what it found", async () => {
  await release("synced", "v1");
  const page = await site.open("/sources");
  await button(page, "Sync apps").click();
  await shows(page, "The sync found no new code");
  commit("synced", "v2");
  await button(page, "Sync apps").click();
  await shows(page, `synced-v2 of synced: Release v2 ${MARKUP}`);
  await expectNoFlaws(page);
});

test("a version is promoted, and blocking it says that new stacks will be refused", async () => {
  await release("web", "v1", "v2");
  await site.client.promote("web", "web-v1");
  const page = await site.open("/programs/web");
  await button(page, "Promote web-v2 of web").click();
  await confirm(page, "Promote").click();
  await button(page, "Promote web-v1 of web").waitFor();
  expect((await site.client.version("web", "current")).tags).toContain("web-v2");

  await button(page, "Block web-v2 of web").click();
  await page.getByRole("dialog").getByText("New stacks will be refused").waitFor();
  await page.getByLabel("Why").fill("It leaks");
  await confirm(page, "Block").click();
  await shows(page, "Its current version is blocked");
  await expectNoFlaws(page, "program");
  const createStack = () => site.client.deploy("shop/web", { operation: "up", program: "web" });
  await expect(createStack()).rejects.toMatchObject({ code: "version_blocked" });

  await button(page, "Unblock web-v2 of web").click();
  await page.getByText("Its current version is blocked").waitFor({ state: "detached" });
  expect((await createStack()).status).toBe("queued");
});

test("rolling a version out counts no pinned stack and none of another program, and says that it promotes", async () => {
  await release("api", "v1", "v2");
  const { stacks } = await deployTeam(site.desk, "api", 3, { program: "api", version: "api-v1" });
  await site.desk.deployedStack();
  await site.client.configure(stacks[2], { pinned: true });
  const page = await site.open("/programs/api");
  await button(page, "Roll out api-v2 of api").click();
  await page.getByLabel("Program").selectOption("");
  await page.getByLabel("Give it to new stacks too").check();
  await button(page, "Review and start").click();
  const dialog = page.getByRole("dialog", { name: "Deploy api-v2 to 2 stacks?" });
  await dialog.getByRole("row", { name: `${stacks[2]} It is pinned` }).waitFor();
  await confirm(page, "Start the rollout").click();
  await runRollout(site.desk, await rolloutOn(page));
  await shows(page, "Get this version too, if it succeeds");
  expect(await site.client.version("api", "current")).toMatchObject({ tags: ["api-v2"], stacks: 2 });

  await button(page, "Roll back").click();
  await page
    .getByRole("dialog")
    .getByText(/^Back to \w+ api-v1/)
    .waitFor();
  await expectNoFlaws(page, "roll back version");
  await confirm(page, "Go back").click();
  await site.client.block("api", "api-v1", "It is too old");
  await button(page, "Roll back").click();
  await page.getByRole("dialog", { name: "No stack can be rolled back" }).getByText("It is too old").first().waitFor();
});

test("a blocked version is said in the form, and at the start of its dry run", async () => {
  await release("bad", "v1", "v2");
  await deployTeam(site.desk, "bad", 1, { program: "bad", version: "bad-v1" });
  await site.client.block("bad", "bad-v2", "It leaks");
  const page = await site.open("/rollouts/new?program=bad&version=bad-v2");
  await shows(page, "This version is blocked");
  await button(page, "Dry run").click();
  await shows(page, "No stack can move to bad-v2 of bad, since admin has blocked it: It leaks");
  await page.goto("/programs");
  await expectNoFlaws(page);
});
