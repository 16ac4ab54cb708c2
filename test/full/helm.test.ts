// The chart, against a real Kubernetes API server. No container runs there, so the pods' commands are run here instead.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startCluster, type Cluster } from "../support/kubernetes.js";
import { freePort, output } from "../support/process.js";
import { root, Service } from "../support/service.js";
import { tool } from "../support/tools.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

const chart = join(root, "deploy", "helm", "stackyard");
const rule = { name: "quoted", level: "warn", when: "change.type == '{{ .Release.Name }}: \"a\" # b'", message: "x" };

let cluster: Cluster;
let yard: Yard;
let values: object;

async function helm(command: string[], more: object = {}) {
  const file = join(yard.dir, "values.json");
  writeFileSync(file, JSON.stringify({ ...values, ...more }));
  const env = { HOME: yard.dir, KUBECONFIG: cluster.kubeconfigPath };
  return output(await tool("helm"), [...command, chart, "--values", file], { env });
}
const list = async (kind: string, namespace = "default") =>
  JSON.parse(await cluster.kubectl(["get", kind, "-n", namespace, "-o", "json"])).items;
const restrict = (namespace: string) =>
  cluster.kubectl(["label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted"]);

beforeAll(async () => {
  [cluster, yard] = await Promise.all([startCluster({ controllers: true }), startYard({ workers: 0, programs: [] })]);
  await yard.api.kill();
  cluster.runPods(() => "ready");
  await restrict("default");
  values = {
    image: { repository: "registry.example.com/stackyard" },
    temporal: { address: yard.env.TEMPORAL_ADDRESS, namespace: yard.env.TEMPORAL_NAMESPACE },
    settings: { policies: [rule], rateLimits: { requestsPerMinute: 10_000_000 } },
    pools: { default: null, eu: { slots: 3, drainSeconds: 1_000_000 }, us: { replicas: 1 } },
    ingress: { host: "stackyard.example.com", tlsSecretName: "tls" },
  };
  await helm(["install", "--wait", "yard"]);
});
afterAll(() => Promise.all([cluster.stop(), yard.stop()]));

test("it installs under the restricted pod security standard, and a drain takes one worker of a pool at a time", async () => {
  const ready = (await list("deployments")).map(({ metadata, status }) => `${metadata.name} ${status.readyReplicas}`);
  expect(ready).toEqual(["yard-api 2", "yard-worker-eu 2", "yard-worker-us 1"]);
  await until(async () => (await list("pdb")).every(({ status }) => status.disruptionsAllowed === 1));

  const workers = (await list("pods")).filter(({ metadata }) => metadata.name.includes("worker-eu"));
  expect(workers.map(({ spec }) => spec.terminationGracePeriodSeconds)).toEqual([1_000_000, 1_000_000]);
  const names = workers.map(({ metadata }) => metadata.name);
  // The evicted pod's successor never becomes ready.
  cluster.runPods(({ metadata }) =>
    names.includes(metadata.name) || !metadata.name.includes("-eu") ? "ready" : "pending",
  );
  const evict = (name: string) =>
    cluster.kubectl(
      ["create", "--raw", `/api/v1/namespaces/default/pods/${name}/eviction`, "-f", "-"],
      JSON.stringify({ apiVersion: "policy/v1", kind: "Eviction", metadata: { name } }),
    );
  await evict(names[0]);
  await expect(evict(names[1])).rejects.toThrow("disruption budget");
  cluster.runPods(() => "ready");
});

test("the pods' own arguments, variables and settings start a service that passes their probes", async ({
  onTestFinished,
}) => {
  const { env } = yard;
  const secret = {
    "database-url": env.STACKYARD_DATABASE_URL,
    "encryption-key": env.STACKYARD_ENCRYPTION_KEY,
    token: env.STACKYARD_TOKEN,
    passphrase: "of-the-chart",
  };
  const mounted = join(yard.dir, "mounted");
  mkdirSync(mounted);
  const { data } = (await list("configmaps")).find(({ metadata }) => metadata.name === "yard-settings");
  writeFileSync(join(mounted, "stackyard.yaml"), data["stackyard.yaml"]);

  const [api, eu] = (await list("deployments")).map(({ spec }) => spec.template.spec.containers[0]);
  for (const [container, port] of [
    [api, new URL(env.STACKYARD_URL).port],
    [eu, `${await freePort()}`],
  ]) {
    const variables = container.env.map(({ name, value, valueFrom }) => [
      name,
      value?.replace("/etc/stackyard", mounted) ?? secret[valueFrom.secretKeyRef.key],
    ]);
    const args = container.args.map((arg) => arg.replace("0.0.0.0", "127.0.0.1").replace("7420", port));
    const ofImage = {
      PATH: env.PATH,
      LOGNAME: yard.dir,
      STACKYARD_PULUMI: env.STACKYARD_PULUMI,
      STACKYARD_RUNS_DIR: join(yard.dir, "runs"),
    };
    const service = new Service(args, { cwd: mounted, env: { ...ofImage, ...Object.fromEntries(variables) } });
    onTestFinished(async () => expect(await service.kill("SIGTERM")).toBe(0));
    await service.says(container === api ? "listening" : "worker ready");
    for (const { httpGet } of [container.startupProbe, container.livenessProbe, container.readinessProbe]) {
      expect((await fetch(`http://127.0.0.1:${port}${httpGet.path}`)).status).toBe(200);
    }
  }
  expect(await until(async () => (await yard.client.workers()).items[0])).toMatchObject({ pool: "eu", slots: 3 });
  expect((await yard.client.policies()).items).toMatchObject([rule]);
  expect(JSON.stringify(api)).not.toContain("PASSPHRASE");
  expect(JSON.stringify(eu)).not.toContain("STACKYARD_TOKEN");
});

test("a change of the settings replaces the pods, and a secret can be left out", async () => {
  await cluster.kubectl(["create", "namespace", "upgraded"]);
  await restrict("upgraded");
  const release = ["--wait", "--namespace", "upgraded", "yard"];
  await helm(["install", ...release]);
  await helm(["upgrade", ...release], { settings: { logLevel: "debug" }, secrets: { token: null } });
  const deployments = await list("deployments", "upgraded");
  expect(deployments.map(({ metadata }) => metadata.annotations["deployment.kubernetes.io/revision"])).toEqual([
    "2",
    "2",
    "2",
  ]);
  expect(JSON.stringify(deployments[0].spec)).not.toContain("STACKYARD_TOKEN");
});

test.for([
  [{ image: {} }, "repository"],
  [{ worker: { replica: 3 } }, "replica"],
  [{ secrets: { passphrase: "in-the-clear" } }, "passphrase"],
  [{ pools: { "EU West": {} } }, "EU West"],
] as const)("the values %j are refused", async ([wrong, named]) => {
  await expect(helm(["template", "yard"], wrong)).rejects.toThrow(named);
});
