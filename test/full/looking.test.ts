// Looking changes nothing, and a refresh in the wrong account is not believed. The real CLI runs on both kinds of backend.
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { root } from "../support/service.js";
import { fixturePrograms, startYard, type Yard } from "../support/yard.js";

const programs = [fixturePrograms, join(root, "test/fixtures/state")];
const three = { a: {}, b: {}, c: {} };

describe.for([
  { backend: "the store, by its journal" },
  { backend: "the store, by checkpoints", env: { PULUMI_DISABLE_JOURNALING: "true" } },
  { backend: "a folder", fileBackend: true },
])("with the state in $backend", ({ env, fileBackend }) => {
  let yard: Yard;
  beforeAll(async () => void (yard = await startYard({ env, fileBackend, programs })));
  afterAll(() => yard.stop());

  /** A stack whose provider finds none of its resources. */
  async function lost(stack: string) {
    await yard.deploy(stack, yard.things({ things: three }));
    for (const { id } of yard.cloud.things(stack)) yard.cloud.tamper(id, null);
    return yard.client.state(stack);
  }
  const rejected = async (stack: string, request: object) =>
    yard.final(
      (await yard.client.reject((await yard.deploy(stack, { operation: "up", ...request, requireApproval: true })).id))
        .id,
    );

  test.concurrent("a preview, a drift check and a rejected up see the cloud as it is, and write nothing", async () => {
    const before = await lost("look/a");
    expect((await yard.deploy("look/a", { operation: "preview" })).changes).toMatchObject({ create: 3 });
    for (const operation of ["preview-destroy", "detect-drift"] as const)
      expect((await yard.deploy("look/a", { operation })).status).toBe("succeeded");
    expect(await rejected("look/a", {})).toMatchObject({ status: "rejected", changes: { create: 3 } });
    expect(await yard.client.state("look/a")).toEqual(before);
  });

  test.concurrent(
    "a stack that is only previewed, or whose first up is rejected, is not made in its backend",
    async () => {
      const request = yard.things(
        {},
        { secrets: { password: "a-password" }, config: { key: { value: "a-key", secret: true } } },
      );
      expect((await yard.deploy("look/new", { ...request, operation: "preview" })).changes).toEqual({ create: 2 });
      expect((await rejected("look/new", request)).status).toBe("rejected");
      expect((await yard.state("look/new")).exists).toBe(false);
      expect((await yard.deploy("look/new", request)).status).toBe("succeeded");
    },
  );

  test.concurrent("the preview of a new stack reads the stacks that it references", async () => {
    await yard.deploy("look/source", yard.things({}, { secrets: { password: "a-password" } }));
    const preview = (source: string) =>
      yard.deploy("look/reader", { operation: "preview", program: "reader", inputs: { source } });
    expect((await preview("organization/look/source")).error).toBeNull();
    expect((await preview("organization/look/none")).status).toBe("failed");
  });

  test.concurrent("a preview may target a resource that is new, and none that is misspelt", async () => {
    await yard.deploy("look/targets", yard.things());
    const targets = (name: string) => [`urn:pulumi:targets::look::ledger:index:Thing::${name}`];
    const preview = (name: string) =>
      yard.deploy("look/targets", yard.things({ things: three }, { operation: "preview", targets: targets(name) }));
    expect((await preview("b")).changes).toMatchObject({ create: 1 });
    expect((await preview("z")).error?.message).toContain("::z");
  });

  test.concurrent(
    "an up or a destroy that finds everything gone keeps the state, until a refresh accepts the loss",
    async () => {
      const before = await lost("gone/a");
      for (const request of [
        { operation: "up" },
        { operation: "up", refresh: "combined" },
        { operation: "destroy" },
      ] as const) {
        expect((await yard.deploy("gone/a", request)).error).toMatchObject({
          code: "resources_gone",
          message: expect.stringContaining("refresh gone/a to accept it"),
        });
      }
      expect([await yard.client.state("gone/a"), yard.cloud.things("gone/a")]).toEqual([before, []]);
      await yard.deploy("gone/a", { operation: "refresh" });
      expect((await yard.deploy("gone/a", { operation: "up" })).changes).toMatchObject({ create: 3 });
    },
  );

  test.concurrent.for([true, "combined"] as const)(
    "an up with refresh: %s makes again the one resource that is gone",
    async (refresh) => {
      const stack = `one/${refresh}`;
      await yard.deploy(stack, yard.things({ things: three }));
      yard.cloud.tamper(yard.cloud.things(stack)[0].id, null);
      expect((await yard.deploy(stack, { operation: "up", refresh })).changes).toMatchObject({ create: 1 });
      expect((await yard.state(stack)).ids.sort()).toEqual(
        yard.cloud
          .things(stack)
          .map(({ id }) => id)
          .sort(),
      );
    },
  );

  // Only the store keeps versions.
  if (fileBackend) return;
  test("an up that changes nothing makes no version, and the outputs follow a restore", async () => {
    const versions = async () => (await yard.client.stateVersions("same/a")).items.map(({ version }) => version);
    await yard.deploy("same/a", yard.things({ things: three }));
    await yard.deploy("same/a", { operation: "up" });
    const before = await versions();
    await yard.deploy("same/a", { operation: "up" });
    expect(await versions()).toEqual(before);

    await yard.deploy("same/a", { operation: "up", set: { things: { d: {} } } });
    const { id } = await yard.client.editState("same/a", { restoreVersion: before[0], allowDeletes: true });
    expect((await yard.final(id)).diff).toContainEqual(
      expect.objectContaining({ properties: [expect.objectContaining({ path: "count", before: 4, after: 3 })] }),
    );
    expect(await yard.client.outputs("same/a")).toEqual({ count: 3 });
  });
});
