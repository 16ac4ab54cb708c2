import { describe, expect, test } from "vitest";
import { selectKubeconfig } from "../../../catalogue/components/clusters/select.js";
import { applyOverrides } from "../../../catalogue/components/manifests/overrides.js";
import { manifestSchema } from "../../../catalogue/components/manifests/schema.js";
import { readYaml } from "../../../catalogue/components/manifests/sources.js";
import registry from "../../../catalogue/programs/cluster-registry.js";
import installer from "../../../catalogue/programs/manifest-install.js";
import tenant from "../../../catalogue/programs/tenant-service.js";
import type { AnyProgram } from "../../../programs/inputs.js";
import { checkProgram } from "../../../programs/loader/describe.js";

const kubeconfig = JSON.stringify({
  "current-context": "a",
  clusters: [{ name: "a", cluster: { server: "https://a.test" } }],
  contexts: [{ name: "a", context: { cluster: "a" } }],
});

async function issuesOf(program: object, change: object, secrets = {}) {
  const inputs = { ...(program as AnyProgram).example, ...change };
  const result = await checkProgram(program as AnyProgram, { inputs, secrets });
  return "issues" in result ? result.issues.map(({ path, message }) => `${path}: ${message}`).join("\n") : "";
}

test.each([registry, installer, tenant])("the example of $name is valid", async (program) => {
  expect(await issuesOf(program, {})).toBe("");
});

const zoneId = "0".repeat(32);
const text = { manifests: [{ yaml: "a: b" }] };
const place = { provider: "gcp", region: "eu", secret: "a" };

// prettier-ignore
test.each([
  [tenant, { cluster: {} }, "inputs.cluster.stack"],
  [tenant, { cluster: { stack: "a/b", provider: "gcp" } }, "inputs.cluster.region"],
  [tenant, { tenant: "Acme Inc" }, "inputs.tenant"],
  [tenant, { tenant: "kube-system" }, "belongs to Kubernetes"],
  [tenant, { env: { PASSWORD: "x" } }, "inputs.credentials.PASSWORD: is also set by env"],
  [tenant, { dns: { zoneId, target: "lb.test" } }, "inputs.dns.name"],
  [tenant, { dns: { zoneId, name: "a.test", target: "lb.test", proxied: true, ttl: 300 } }, "inputs.dns.ttl"],
  [tenant, { rollout: { strategy: "canary", autoPromote: false } }, "autoPromote"],
  [registry, { clusters: [place, { ...place, provider: "GCP" }] }, "gcp/eu is listed twice"],
  [installer, { components: { a: { manifests: [{ url: "https://a.test/a.yaml" }] } } }, "sha256"],
  [installer, { components: { a: { manifests: [{ url: "file:///a.yaml", sha256: "0".repeat(64) }] } } }, "url"],
  [installer, { components: { a: { ...text, after: ["b"] }, b: { ...text, after: ["a"] } } }, "leads back"],
  [installer, { components: { a: { ...text, after: ["b"] } } }, "no component b"],
  [installer, { namedSecrets: { A: { targets: [{ name: "s" }] }, B: { targets: [{ name: "s", key: "A" }] } } }, "a target twice"],
])("$name refuses bad inputs before queueing (%#)", async (program, change, message) => {
  expect(await issuesOf(program, change)).toContain(message);
});

test("the registry refuses a secret that is no kubeconfig", async () => {
  expect(await issuesOf(registry, {}, { europe: kubeconfig })).toBe("");
  expect(await issuesOf(registry, {}, { europe: "" })).toBe("secrets.europe: the kubeconfig is empty");
});

describe("choosing a cluster", () => {
  const choice = { stack: "platform/clusters", provider: "GCP", region: "EU" };

  test("provider and region match in any case, and a cluster's own stack needs neither", () => {
    expect(selectKubeconfig(choice, { kubeconfigs: { "gcp/eu": kubeconfig } })).toBe(kubeconfig);
    expect(selectKubeconfig({ stack: "platform/gke" }, { kubeconfig })).toBe(kubeconfig);
  });

  test.each([undefined, "", " \n", "{}", {}, "/root/.kube/config"])("%j never stands for the host's own", (found) => {
    const kubeconfigs = { "gcp/eu": found, "aws/us": kubeconfig };
    expect(() => selectKubeconfig(choice, { kubeconfigs })).toThrow(/for gcp\/eu.*on offer.*aws\/us/);
  });

  test("secrets that the engine could not decrypt are explained", () => {
    expect(() => selectKubeconfig(choice, { clusters: ["gcp/eu"] })).toThrow("cannot be decrypted");
  });
});

describe("manifests", () => {
  const head = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n";

  test("scalars mean what they do to kubectl", () => {
    const [pod] = readYaml(
      `${head}spec: {mode: 0644, open: yes, quoted: "yes", day: 2026-01-01, at: 12:30}`,
      manifestSchema,
      "x",
    );
    expect(pod?.spec).toEqual({ mode: 420, open: true, quoted: "yes", day: "2026-01-01", at: "12:30" });
  });

  test("an error gives the place, and not the text", () => {
    expect(() => readYaml(`${head}data: [hunter2`, manifestSchema, "core")).toThrow(
      /^core is not valid YAML: \w+ at line \d$/,
    );
    expect(() => readYaml(`${head}---\nkind: Pod`, manifestSchema, "core")).toThrow("core, document 2: apiVersion");
  });

  const identity = { apiVersion: "v1", kind: "Pod", metadata: { name: "web" } };
  const pod = { ...identity, spec: { priority: 1, containers: [{ name: "a", image: "a:1" }, { name: "b" }] } };

  test("overrides merge lists by position, later ones win, and null removes a key", () => {
    const updates = [
      { containers: [{ image: "a:2" }, { image: "b:2" }] },
      { priority: null, containers: [null, { image: "b:3" }] },
    ];
    const [result] = applyOverrides(
      [pod],
      updates.map((spec) => ({ ...identity, update: { spec } })),
      "core",
    );
    expect(result?.spec).toEqual({
      containers: [
        { name: "a", image: "a:2" },
        { name: "b", image: "b:3" },
      ],
    });
  });

  test("an override that matches nothing is an error that lists what is there", () => {
    const override = { ...identity, metadata: { name: "wbe" }, update: {} };
    expect(() => applyOverrides([pod], [override], "core")).toThrow(
      "wbe matches nothing. The component has: v1 Pod web",
    );
  });
});
