// Stacks that read stacks, with the real CLI: destroying a reader whose upstream is gone, and moving a group.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { root } from "../support/service.js";
import { until } from "../support/until.js";
import { fixturePrograms, startYard, type Yard } from "../support/yard.js";

const PASSWORD = "the-upstream's-password";

let yard: Yard;
let folder: string;
beforeAll(async () => {
  yard = await startYard({
    passphrase: true,
    programs: [fixturePrograms, join(root, "test/fixtures/references")],
    settings: { state: { otherBackends: ["file://state"] } },
  });
  folder = `file://${join(yard.dir, "state")}`;
});
afterAll(() => yard.stop());

async function succeed(stack: string, request: object) {
  const deployment = await yard.deploy(stack, { operation: "up", ...request });
  expect(deployment.error).toBeNull();
  return deployment;
}
const read = (stack: string, ...sources: string[]) =>
  succeed(stack, { program: "tenant", inputs: { sources, cloud: yard.cloud.dir } });
const move = async (stack: string, to: string) => yard.final((await yard.client.moveState(stack, { to })).id);
/** Lets a test take an upstream away, as if that had happened before the guards knew of its readers. */
const forgetReadersOf = (stack: string) =>
  yard.db.deleteFrom("stack_references").where("upstream_id", "=", stack).execute();

test.concurrent(
  "in the store, a reader is destroyed though it may not read its upstream, or that is gone",
  async () => {
    await succeed("gone/source", yard.things({}, { secrets: { password: PASSWORD } }));
    await read("kept/a", "gone/source");
    const copy = ["up", "kept/b", "--version-of", "kept/a", "--with-input", "cloud", "--with-input", "sources"];
    expect((await yard.cli(copy)).code).toBe(0);
    const { token } = await yard.client.createToken({ name: "kept", scopes: ["read", "deploy"], projects: ["kept"] });
    const asTeam = (...args: string[]) => yard.cli(args, { env: { STACKYARD_TOKEN: token } });
    const refused = await asTeam("up", "kept/a");
    expect(refused.stdout + refused.stderr).toContain("may not read the outputs of gone/source");
    const destroyed = await asTeam("destroy", "kept/a", "--verbose");
    expect([destroyed.code, yard.cloud.things("kept/a")], destroyed.stdout).toEqual([0, []]);
    expect(destroyed.stdout).not.toContain(PASSWORD);

    await forgetReadersOf("gone/source");
    await succeed("gone/source", { operation: "destroy", refresh: false });
    expect((await yard.deploy("kept/b", { operation: "up" })).error?.message).toContain("has no state of gone/source");
    expect((await succeed("kept/b", { operation: "preview-destroy" })).diff).toContainEqual(
      expect.objectContaining({ op: "delete", urn: expect.stringContaining("Thing") }),
    );
    await yard.client.configure("kept/b", { ttlSeconds: 0.001 });
    await until(async () => !(await yard.state("kept/b")).exists);
    expect(yard.cloud.things("kept/b")).toEqual([]);

    // Up to the destroy, the state has kept what the reference had read, with its secret encrypted.
    const [, beforeDestroy] = (await yard.client.stateVersions("kept/b")).items;
    const { deployment } = await yard.client.state("kept/b", { version: beforeDestroy.version });
    const reference = deployment.resources.find(({ type }) => type === "pulumi:pulumi:StackReference");
    expect(reference.outputs.outputs).toMatchObject({
      count: 1,
      nested: { password: { ciphertext: expect.any(String) } },
    });
  },
);

test.concurrent("on another backend, a reader whose upstream is gone is refreshed and destroyed", async () => {
  await succeed("file/source", yard.things());
  const inputs = ["--set", `cloud=${yard.cloud.dir}`, "--set", "sources=[file/source]"];
  await yard.cli(["up", "file/reader", "--program", "tenant", ...inputs, "--depends-on", "file/source"]);
  expect(await yard.client.stack("file/reader")).toMatchObject({ dependsOn: ["file/source"], outputs: { count: 1 } });
  await forgetReadersOf("file/source");
  for (const stack of ["file/reader", "file/source"]) expect((await move(stack, folder)).error).toBeNull();
  rmSync(join(yard.dir, "state", ".pulumi", "stacks", "file", "source.json"));

  expect((await yard.deploy("file/reader", { operation: "up" })).error?.message).toContain("file/source");
  expect((await succeed("file/reader", { operation: "preview-destroy" })).diff).toContainEqual(
    expect.objectContaining({ op: "delete", urn: expect.stringContaining("Thing") }),
  );
  const reads = () => yard.cloud.ledger({ stack: "file/reader", op: "read", event: "end" }).length;
  const readsBefore = reads();
  await succeed("file/reader", { operation: "destroy" });
  expect([reads() - readsBefore, yard.cloud.things("file/reader")]).toEqual([1, []]);
});

test.concurrent(
  "a cycle moves with one command, fails clearly half-way, and is finished by the same command",
  async () => {
    await read("ring/a");
    await read("ring/b", "ring/a");
    await read("ring/a", "ring/b");
    const alone = await yard.cli(["state", "move", "ring/a", "--to", folder]);
    expect(alone.stderr).toMatch(/read it: ring\/b\. Move them all together\.\nAdd --together/);
    const command = ["state", "move", "ring/a", "--to", folder, "--together"];
    const out = await yard.cli(command);
    expect([out.code, out.stdout]).toEqual([0, expect.stringContaining("2 moved, 0 not moved")]);

    // On the way back, the move of ring/b is held up and then cancelled.
    await yard.client.pause("ring/b");
    const { items } = await yard.client.moveStates({ stacks: ["ring/a"], together: true, to: "stackyard" });
    expect((await yard.final(items[0].id)).error).toBeNull();
    await yard.client.cancel(items[1].id);
    await yard.client.resume("ring/b");
    for (const request of [
      { operation: "up" },
      { operation: "up", refresh: false },
      { operation: "refresh" },
    ] as const) {
      expect(await yard.deploy("ring/b", request)).toMatchObject({
        applied: false,
        error: { code: "backend_mismatch", message: expect.stringContaining("ring/a") },
      });
    }
    expect((await yard.deploy("ring/a", { operation: "up" })).error?.message).toContain("has no state of ring/b");

    const again = await yard.cli(["state", "move", "ring/a", "--together"]);
    expect([again.code, again.stdout]).toEqual([0, expect.stringContaining("1 moved, 0 not moved, 1 already there")]);
    for (const stack of ["ring/a", "ring/b"]) expect((await succeed(stack, {})).diff).toEqual([]);
  },
);

test.concurrent("a move is refused that would leave behind an upstream which Stackyard does not manage", async () => {
  await read("loose/source");
  await read("loose/reader", "loose/source");
  await forgetReadersOf("loose/source");
  expect((await yard.final((await yard.client.release("loose/source")).id)).error).toBeNull();
  const { error } = await move("loose/reader", folder);
  expect(error?.code).toBe("has_dependents");
  expect(error?.message).toContain("read it: loose/source. Move them all together.");
  const stacks = ["loose/reader", "loose/source"];
  const both = await yard.cli(["state", "move", ...stacks, "--together", "--from", "stackyard", "--to", folder]);
  expect([both.code, both.stdout]).toEqual([0, expect.stringContaining("2 moved, 0 not moved")]);
});
