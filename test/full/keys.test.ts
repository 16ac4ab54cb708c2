// Stacks with a key of their own, beside those that have a passphrase or a key service.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { root } from "../support/service.js";
import { tool } from "../support/tools.js";
import { vaultVariables } from "../support/vault.js";
import { fixturePrograms, startYard, tempDir, type Yard } from "../support/yard.js";

const secrets = { password: "a <secret> of the stack" };
const programs = [fixturePrograms, join(root, "test", "fixtures", "state")];

describe.for(["pulumi", "pulumi-current"] as const)("with %s", (cli) => {
  let yard: Yard;
  let folder: string;

  const up = async (stack: string, inputs: object = {}) => {
    const deployment = await yard.deploy(
      stack,
      yard.things(inputs, { secrets, config: { token: { value: "in-config", secret: true } } }),
    );
    expect(deployment.error).toBeNull();
    return deployment;
  };
  const providerOf = async (stack: string) => (await yard.client.state(stack)).deployment.secrets_providers;
  const revealed = async (stack: string) => (await yard.client.outputs(stack, { showSecrets: true })).nested;
  const restartWorker = async (env: object) => {
    await yard.workers.pop().kill();
    yard.workers.push(await yard.startWorker("host-1", env));
  };

  beforeAll(async () => {
    folder = tempDir();
    const settings = { state: { otherBackends: [`file://${folder}`] } };
    yard = await startYard({
      pulumi: await tool(cli),
      programs,
      settings,
      env: { PULUMI_CONFIG_PASSPHRASE: undefined },
    });
  });
  afterAll(() => yard.stop().finally(() => rmSync(folder, { recursive: true })));

  test("a new installation needs no passphrase, and its state names no address", async () => {
    await up("own/a");
    expect((await up("own/a")).changes).toEqual({ same: 2 });
    expect(await providerOf("own/a")).toEqual({
      type: "service",
      state: { owner: "organization", project: "own", stack: "a" },
    });
    expect(await yard.storedStates()).not.toContain("<secret>");
    expect(await revealed("own/a")).toEqual(secrets);
  });

  test("plain pulumi reads its secrets through the API, with the scope for that", async () => {
    await up("read/a");
    const args = ["stack", "output", "--json", "--show-secrets", "--stack", "organization/read/a"];
    expect(JSON.parse(await yard.pulumi(args, yard.dir, yard.login())).nested).toEqual(secrets);

    const { token } = await yard.client.createToken({ name: "reader", scopes: ["read"] });
    const [ciphertext] = /(?<="ciphertext":")[^"]+/.exec(JSON.stringify(await yard.client.state("read/a")));
    const decrypt = (stack: string, given: string) =>
      yard.fetch(`/api/stacks/organization/${stack}/decrypt`, {
        json: { ciphertext },
        headers: { authorization: `Bearer ${given}` },
      });
    await up("read/b");
    expect((await decrypt("read/a", yard.env.STACKYARD_TOKEN)).status).toBe(200);
    expect((await decrypt("read/a", token)).status).toBe(403);
    expect(await (await decrypt("read/b", yard.env.STACKYARD_TOKEN)).text()).toContain(
      "not encrypted with this stack's key",
    );
  });

  test(
    "a stack takes a passphrase to move out, keeps it when it comes back, and is freed of it by rekey",
    { timeout: 600_000 },
    async () => {
      // A move out needs a passphrase, and the stack then works under plain pulumi.
      await up("moving/b");
      const move = async () => yard.final((await yard.client.moveState("moving/b", { to: `file://${folder}` })).id);
      expect((await move()).error?.code).toBe("passphrase");
      await restartWorker({ PULUMI_CONFIG_PASSPHRASE: "ours" });
      expect((await move()).error).toBeNull();
      const args = ["stack", "output", "--json", "--show-secrets", "--stack", "organization/moving/b"];
      const plain = { PULUMI_BACKEND_URL: `file://${folder}`, PULUMI_CONFIG_PASSPHRASE: "ours" };
      expect(JSON.parse(await yard.pulumi(args, yard.dir, plain)).nested).toEqual(secrets);
      expect((await up("moving/b")).changes).toEqual({ same: 2 });

      // A stack with a key reads one with a passphrase, and its run holds no passphrase.
      await yard.final((await yard.client.moveState("moving/b", { to: "stackyard" })).id);
      expect((await providerOf("moving/b")).type).toBe("passphrase");
      await yard.deploy("reader/a", {
        operation: "up",
        program: "reader",
        inputs: { source: "organization/moving/b" },
      });
      expect(await revealed("reader/a")).toEqual(secrets);
      const { outputs } = await up("moving/a", { showEnv: true });
      expect(Object.keys(outputs.env)).toContain("PULUMI_BACKEND_URL");
      expect(Object.keys(outputs.env)).not.toContain("PULUMI_CONFIG_PASSPHRASE");

      // Rekey frees stacks from the passphrase and from a key service, and their earlier versions can be restored.
      const vault = vaultVariables(process.env.TEST_VAULT_URL);
      await restartWorker({ PULUMI_CONFIG_PASSPHRASE: "ours", ...vault });
      await up("moving/vault");
      expect((await providerOf("moving/vault")).type).toBe("cloud");
      const [{ version }] = (await yard.client.stateVersions("moving/b")).items;

      const rekeyed = await yard.cli(["state", "rekey", "--project", "moving", "--yes"]);
      expect([rekeyed.code, rekeyed.stdout]).toEqual([0, expect.stringContaining("3 rekeyed, 0 not rekeyed")]);
      expect(
        (await yard.final((await yard.client.editState("moving/b", { restoreVersion: version })).id)).error,
      ).toBeNull();

      await restartWorker({});
      for (const stack of ["moving/b", "moving/vault"]) {
        expect((await up(stack)).changes).toEqual({ same: 2 });
        expect([(await providerOf(stack)).type, await revealed(stack)]).toEqual(["service", secrets]);
      }
    },
  );
});
