// The inventory, what deployments changed, and edits of the state. Plain `pulumi` and the provider's ledger are the judges.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { all, type StateRequest } from "../../client/sdk/index.js";
import { findLastWholeCopy } from "../../engine/backends/checkpoints.js";
import { midCreate, midCreateWithoutHold } from "../support/faults.js";
import { tool } from "../support/tools.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

describe.for([
  { cli: "pulumi", fileBackend: true },
  { cli: "pulumi-current", fileBackend: false },
] as const)("with $cli, on a file backend: $fileBackend", ({ cli, fileBackend }) => {
  let yard: Yard;
  beforeAll(async () => {
    yard = await startYard({
      pulumi: await tool(cli),
      fileBackend,
      settings: { state: { otherBackends: ["file://state"] } },
    });
  });
  afterAll(() => yard.stop());

  const login = () => (fileBackend ? {} : yard.login());
  const urnOf = (stack: string, name: string) =>
    `urn:pulumi:${stack.split("/")[1]}::${stack.split("/")[0]}::ledger:index:Thing::${name}`;
  const up = (stack: string, things: object, more: object = {}) =>
    yard.deploy(stack, yard.things({ things, chain: true }, { refresh: false, ...more }));
  const edit = async (stack: string, request: StateRequest) =>
    yard.client.wait((await yard.client.editState(stack, request)).id);
  const exported = async (stack: string) =>
    JSON.parse(await yard.pulumi(["stack", "export", "--stack", `organization/${stack}`], undefined, login()))
      .deployment.resources;
  const summary = (diff) => diff.map(({ op, name }) => `${op} ${name}`).sort();
  const writes = (stack: string) =>
    yard.cloud.ledger({ stack, event: "start" }).filter(({ op }) => op !== "read").length;

  async function expectTrueInventory(stack: string) {
    const fields = ({ urn, type, id, parent, protect }) =>
      JSON.stringify([urn, type, id ?? null, parent ?? null, protect ?? false]);
    const inState = (await exported(stack)).filter(({ type }) => !type.startsWith("pulumi:providers:"));
    const listed = await all((cursor) => yard.client.stackResources(stack, { cursor, limit: 2 }));
    expect(listed.map(fields).sort()).toEqual(inState.map(fields).sort());
  }

  test("the inventory and the diff are true after an up, a failure, a target, a refresh and a destroy", async () => {
    const stack = "whole/a";
    const first = await up(
      stack,
      { a: { value: "1" }, b: { zone: "x" }, gone: {} },
      { secrets: { password: "first-password" } },
    );
    expect(summary(first.diff)).toEqual(["create a", "create b", "create gone"]);
    await expectTrueInventory(stack);

    const second = await up(
      stack,
      { a: { value: "2" }, b: { zone: "y" } },
      { secrets: { password: "second-password" }, message: "Move b" },
    );
    expect(summary(second.diff)).toEqual(["delete gone", "replace b", "update a"]);
    expect(second.diff.find(({ name }) => name === "a").properties).toEqual([
      { path: "value", before: "1", after: "2", replaces: false },
      { path: "password", before: "[secret]", after: "[secret]", replaces: false },
    ]);
    await expectTrueInventory(stack);

    const failed = await up(stack, { a: { value: "3" }, b: { zone: "z" }, c: {}, d: { fail: "no capacity" } });
    expect([failed.status, summary(failed.diff)]).toEqual(["failed", ["create c", "replace b", "update a"]]);
    // The replaced `b` is still there, and still this tenant's.
    await expectTrueInventory(stack);
    await up(stack, { a: { value: "3" }, b: { zone: "z" }, c: {}, e: {}, f: {} }, { targets: [urnOf(stack, "e")] });
    await expectTrueInventory(stack);

    const [a, c] = ["a", "c"].map((name) => yard.cloud.things(stack).find((thing) => thing.name === name));
    expect((await yard.client.resources({ id: c.id })).items).toMatchObject([
      { project: "whole", stack: "a", name: "c" },
    ]);
    yard.cloud.tamper(a.id, { value: "by hand" });
    yard.cloud.tamper(c.id, null);
    expect(summary((await yard.deploy(stack, { operation: "refresh" })).diff)).toEqual(["delete c", "update a"]);
    await expectTrueInventory(stack);

    const preview = await yard.deploy(stack, { operation: "preview-destroy" });
    const destroy = await yard.deploy(stack, { operation: "destroy" });
    expect(summary(destroy.diff)).toEqual(summary(preview.diff));
    expect(summary(destroy.diff)).toContain("delete e");
    expect((await yard.client.resources({ project: "whole" })).items).toEqual([]);

    const { items } = await yard.client.history(stack, { urn: a.urn });
    expect(items.map(({ step, op }) => `${step} ${op}`)).toEqual([
      "destroy delete",
      "refresh update",
      "up update",
      "up update",
      "up create",
    ]);
    expect(items[3]).toMatchObject({ deploymentId: second.id, requestedBy: "admin", message: "Move b" });
    expect(JSON.stringify(await yard.db.selectFrom("changes").selectAll().execute())).not.toMatch(
      /(first|second)-password/,
    );
    expect((await yard.cli(["status", second.id])).stdout).toMatch(
      /By: admin.*\nWhy: Move b\nIt changed:\n(.|\n)*value: "1" → "2"/,
    );
    expect((await yard.cli(["compare", first.id, second.id])).stdout).toMatch(
      /inputs.things.a.value: "1" → "2"(.|\n)*secrets.password: "\[secret\]" → "\[secret\]"/,
    );
  });

  test("both are true after a cancel, and after a lost runner", async () => {
    const cancelled = await midCreate(yard, "inventory/cancelled");
    await yard.client.cancel(cancelled.id);
    await yard.cloud.interrupted("inventory/cancelled");
    cancelled.open();
    expect((await yard.final(cancelled.id)).diff).toHaveLength(yard.cloud.things("inventory/cancelled").length);
    await expectTrueInventory("inventory/cancelled");

    const lost = await midCreateWithoutHold(yard, "inventory/lost");
    process.kill(lost.run.runner.pid, "SIGKILL");
    await yard.cloud.sees({ stack: "inventory/lost", name: lost.create.name, event: "start" }, 2);
    lost.open();
    await yard.final(lost.id);
    await expectTrueInventory("inventory/lost");
  });

  test("a stack from an earlier release gets its inventory without a deployment", async () => {
    await up("inventory/old", { a: {} });
    await yard.db.deleteFrom("resources").where("stack_id", "=", "inventory/old").execute();
    await yard.db.updateTable("stacks").set({ inventory_due: 0 }).where("id", "=", "inventory/old").execute();
    await until(async () => (await yard.client.stackResources("inventory/old")).items.length > 0);
    await expectTrueInventory("inventory/old");
  });

  test("an import that the provider cannot read gives the provider's reason, masked", async () => {
    const stack = "edits/refused";
    await up(stack, { a: {} }, { secrets: { password: "the-password" } });
    yard.cloud.put("fail-read", "403: the-password may not read it");
    const edits = [{ action: "import", urn: urnOf(stack, "x"), id: "x1", inputs: { cloud: yard.cloud.dir } }];
    expect((await edit(stack, { edits })).error?.message).toBe("403: [secret] may not read it");
  });

  test("edits are previewed, apply wholly or not at all, touch no cloud, and can be restored", async () => {
    const stack = "edits/a";
    const urn = (name: string) => urnOf(stack, name);
    await up(stack, { a: {}, b: {}, c: {} }, { secrets: { password: "the-password" } });
    const original = await exported(stack);
    const before = writes(stack);
    const edits = [
      { action: "rename", urn: urn("a"), name: "first" },
      { action: "protect", urn: urn("first") },
      { action: "remove", urn: urn("c") },
    ] as const;

    const preview = await edit(stack, { edits: [...edits], dryRun: true });
    expect([preview.status, summary(preview.diff)]).toEqual([
      "succeeded",
      ["protect first", "remove c", "rename first"],
    ]);
    for (const [last, cause] of [
      [{ action: "remove", urn: urn("first") }, /is protected\. Unprotect it first/],
      [{ action: "remove", urn: urn("nope") }, /no resource/],
      [{ action: "rename", urn: urn("b"), name: "first" }, /already has/],
      [
        { action: "import", urn: urn("x"), id: "none", inputs: { cloud: yard.cloud.dir } },
        /finds no ledger:index:Thing with the ID none/,
      ],
    ] as const) {
      expect((await edit(stack, { edits: [...edits, last] })).error).toMatchObject({
        code: "edit_refused",
        message: expect.stringMatching(cause),
      });
    }
    expect((await edit(stack, { edits: [{ action: "remove", urn: urn("b") }] })).error.message).toContain(
      `depend on a resource that would be removed: ${urn("c")}`,
    );
    expect(await exported(stack)).toEqual(original);

    const applied = await edit(stack, { edits: [...edits], message: "Tidy" });
    expect(applied).toMatchObject({
      status: "succeeded",
      diff: preview.diff,
      changes: { rename: 1, protect: 1, remove: 1 },
    });
    expect((await exported(stack)).slice(-2)).toMatchObject([
      { urn: urn("first"), protect: true },
      { urn: urn("b"), dependencies: [urn("first")] },
    ]);
    await expectTrueInventory(stack);

    expect((await edit(stack, { restore: applied.id })).status).toBe("succeeded");
    await expectTrueInventory(stack);
    expect((await up(stack, { a: {}, b: {}, c: {} })).diff).toEqual([]);
    expect(writes(stack)).toBe(before);

    await up(stack, { a: {}, b: {}, c: {}, later: {} });
    expect((await edit(stack, { restore: applied.id })).error.message).toMatch(/created since.*::later/);
    expect(summary((await edit(stack, { restore: applied.id, allowDeletes: true })).diff)).toEqual([
      "remove later",
      "update edits-a",
    ]);
  });

  test("a resource that was removed is imported again, by command, and the next up changes nothing", async () => {
    const stack = "edits/import";
    yard.cloud.put("token", "the-cloud-token");
    await up(
      stack,
      { a: {}, b: { value: "kept" } },
      { config: { "ledger:token": { value: "the-cloud-token", secret: true } } },
    );
    const { id, urn } = yard.cloud.things(stack)[1];
    expect((await yard.cli(["state", "remove", urn])).stdout).toMatch(/- FORGET ledger:index:Thing b/);
    writeFileSync(join(yard.dir, "inputs.json"), JSON.stringify({ cloud: yard.cloud.dir }));
    const imported = await yard.cli(["state", "import", urn, id, "--inputs", "inputs.json"]);
    expect(imported).toMatchObject({ code: 0, stdout: expect.stringContaining('value: "kept"') });
    await expectTrueInventory(stack);
    expect((await up(stack, { a: {}, b: { value: "kept" } })).diff).toEqual([]);

    const state = await yard.cli(["state", "export", stack]);
    expect(JSON.parse(state.stdout).deployment.resources).toEqual(await exported(stack));
    expect(state.stdout).not.toContain("the-cloud-token");
    expect((await yard.cli(["state", "export", stack, "--show-secrets"])).stdout).toContain("the-cloud-token");
    rmSync(join(yard.cloud.dir, "token"));
  });

  // Nothing can change a state in the store from outside.
  if (fileBackend)
    test("an edit waits for approval, and is planned again on the state as it is by then", async () => {
      const stack = "edits/approved";
      await up(stack, { a: {}, b: {} });
      await yard.client.configure(stack, { requireApproval: "destructive" });
      const waiting = await edit(stack, { edits: [{ action: "remove", urn: urnOf(stack, "b") }] });
      expect(waiting.status).toBe("awaiting_approval");
      const state = JSON.parse(await yard.pulumi(["stack", "export", "--stack", `organization/${stack}`]));
      state.deployment.resources.find(({ urn }) => urn === urnOf(stack, "a")).protect = true;
      writeFileSync(join(yard.dir, "state.json"), JSON.stringify(state));
      const project = join(yard.dir, "plain");
      mkdirSync(project, { recursive: true });
      writeFileSync(join(project, "Pulumi.yaml"), "name: edits\nruntime: nodejs\n");
      await yard.pulumi(["stack", "import", "--file", "../state.json", "--stack", "approved"], project);

      await yard.client.approve(waiting.id);
      expect((await yard.final(waiting.id)).status).toBe("succeeded");
      expect((await exported(stack)).at(-1)).toMatchObject({ urn: urnOf(stack, "a"), protect: true });
    });

  test("replace replaces exactly the resource that it names", async () => {
    const stack = "edits/replace";
    const things = { web: {}, "web-2": {}, "web*": {} };
    await up(stack, things);
    const replace = (name: string, operation = "up") => up(stack, things, { operation, replace: [urnOf(stack, name)] });
    expect(summary((await replace("web", "preview")).diff)).toEqual(["replace web"]);
    expect(summary((await replace("web")).diff)).toEqual(["replace web"]);
    const before = writes(stack);
    expect((await replace("web*")).error.message).toMatch(/wildcard/);
    expect((await replace("wbe")).error.message).toMatch(/has no resource/);
    expect(writes(stack)).toBe(before);
    await expectTrueInventory(stack);
  });

  test("a released stack keeps its resources and its state, and after a purge only the audit log names it", async () => {
    const stack = "leaving/former-tenant";
    const first = await up(stack, { a: {} }, { labels: { leaving: "yes" } });
    const rollout = await yard.client.startRollout({ selector: "leaving", operation: "detect-drift" });
    await until(async () => (await yard.client.rollout(rollout.id)).status === "succeeded");
    await edit(stack, { edits: [{ action: "protect", urn: urnOf(stack, "a") }] });
    // The backup of a checkpoint is the one before it, which here is the one that the first edit imported.
    await edit(stack, { edits: [{ action: "unprotect", urn: urnOf(stack, "a") }] });
    if (fileBackend) {
      expect((await findLastWholeCopy(join(yard.dir, "state"), stack))?.urns).toContain(urnOf(stack, "a"));
    }
    await expect(yard.client.purge(stack)).rejects.toThrow("Destroy or release it first");

    expect(await yard.cli(["release", stack])).toMatchObject({ code: 0 });
    await expect(yard.client.stack(stack)).rejects.toMatchObject({ code: "stack_not_found" });
    expect((await yard.state(stack)).ids).toEqual(yard.cloud.things(stack).map(({ id }) => id));
    expect((await yard.state(stack)).ids).toHaveLength(1);

    if (!fileBackend) {
      await expect(yard.client.purge(stack)).rejects.toThrow("the only state of its resources");
      const move = await yard.client.moveState(stack, { to: `file://${join(yard.dir, "state")}` });
      expect((await yard.final(move.id)).error).toBeNull();
    }
    expect((await yard.cli(["purge", stack, "--yes"])).stdout).toContain(`with its ${fileBackend ? 5 : 6} deployments`);
    for (const { name } of await yard.db.introspection.getTables()) {
      const rows = JSON.stringify(
        await yard.db
          .selectFrom(name as "stacks")
          .selectAll()
          .execute(),
      );
      expect([name, rows.includes("former-tenant") || rows.includes(first.id)]).toEqual([name, name === "audit"]);
    }
    const described = () => yard.temporal.workflow.getHandle(`deployment/${first.id}`).describe();
    await until(() =>
      described().then(
        () => false,
        (error) => error.name === "WorkflowNotFoundError",
      ),
    );
    expect(readFileSync(join(yard.cloud.dir, "ledger.jsonl"), "utf8")).not.toMatch(/"op":"delete","stack":"leaving/);
  });
});
