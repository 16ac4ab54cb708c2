// The gate alone, against a real API server and controller manager. The state that it is given is written here.
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { connect, createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { watchHealth, type WatchOptions } from "../../health/watch.js";
import { kubeconfigFile } from "../../model/credentials/profiles.js";
import type { ObjectHealth } from "../../model/deployments/health.js";
import { networkVariables } from "../../network/variables.js";
import { startCluster, type Cluster } from "../support/kubernetes.js";
import { definitionOf, objectsOf } from "../support/objects.js";

let cluster: Cluster;
let live: ReturnType<typeof objectsOf>;
let folder: string;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "stackyard-gate-"));
  cluster = await startCluster({ controllers: true });
  cluster.runPods(
    (pod) =>
      (({ broken: "crash", slow: "pending", task: "succeed" }) as const)[pod.spec.containers[0]?.image ?? ""] ??
      "ready",
  );
  live = objectsOf(cluster);
  await live.apply(
    definitionOf("argoproj.io", "Rollout", "v1alpha1"),
    definitionOf("example.test", "Widget", "v1"),
    service,
  );
  await cluster.kubectl(["wait", "--for=condition=Established", "crd", "--all"]);
});
afterAll(async () => {
  await cluster?.stop();
  await rm(folder, { recursive: true, force: true });
});

const object = (apiVersion: string, kind: string, name: string, spec: object = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: "default" },
  spec,
});
type Subject = ReturnType<typeof object>;

const service = object("v1", "Service", "web", { ports: [{ port: 80 }] });
const containers = (image: string) => [{ name: "main", image }];
const workload = (kind: string, name: string, image: string) =>
  object("apps/v1", kind, name, {
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: { containers: containers(image) } },
  });

const secret = (value: unknown) => ({
  "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270",
  plaintext: JSON.stringify(value),
});

function stateOf(
  objects: object[],
  inputs: Record<string, unknown> = { kubeconfig: secret(cluster.kubeconfig) },
  id = "1",
) {
  const provider = { urn: "urn:provider", id, type: "pulumi:providers:kubernetes", custom: true, inputs };
  const shared = { urn: "urn:object", type: "kubernetes:any:Any", custom: true, provider: `urn:provider::${id}` };
  return [provider, ...objects.map((outputs) => ({ ...shared, outputs: outputs as Record<string, unknown> }))];
}

function watch(objects: Subject[], options: Partial<WatchOptions> = {}) {
  let latest: ObjectHealth[] = [];
  const result = watchHealth({
    resources: stateOf(objects),
    env: {},
    files: {},
    rules: [],
    timeoutMs: 200_000,
    failOnSuspended: false,
    signal: new AbortController().signal,
    onProgress: (objects) => (latest = objects),
    patience: { degradedMs: 0, stuckMs: 0 },
    ...options,
  });
  const reaches = (status: string, message = "") =>
    vi.waitFor(() => expect(latest[0]).toMatchObject({ status, message: expect.stringContaining(message) }), 60_000);
  return Object.assign(result, { reaches });
}

function kubeconfigWith(change: (config: ReturnType<typeof parse>) => void) {
  const config = parse(cluster.kubeconfig);
  change(config);
  return JSON.stringify(config);
}

describe.concurrent("workloads", () => {
  test.each(["Deployment", "StatefulSet", "DaemonSet"])(
    "a %s fails on a crash-looping Pod, and names it",
    async (kind) => {
      const name = kind.toLowerCase();
      await live.apply(workload(kind, name, "good"));
      expect((await watch([workload(kind, name, "good")])).verdict).toBe("healthy");
      await live.apply(workload(kind, name, "broken"));
      const { verdict, message } = await watch([workload(kind, name, "broken"), service]);
      expect(verdict).toBe("degraded");
      expect(message).toMatch(
        new RegExp(`^${kind} default/${name} is Degraded: Pod ${name}-.*CrashLoopBackOff, exit code 1`),
      );
    },
  );

  test("the crashing Pods that an update is replacing do not fail it", async () => {
    await live.apply(workload("Deployment", "mended", "broken"));
    expect((await watch([workload("Deployment", "mended", "broken")])).verdict).toBe("degraded");
    const slow = workload("Deployment", "mended", "slow");
    await live.apply(slow);
    const gate = watch([slow]);
    await gate.reaches("Progressing", "has not started");
    await live.apply(workload("Deployment", "mended", "good"));
    expect((await gate).verdict).toBe("healthy");
  });

  test("a Job passes when it completes, and fails when its retries run out", async () => {
    const job = (image: string) =>
      object("batch/v1", "Job", image, {
        backoffLimit: 0,
        template: { spec: { restartPolicy: "Never", containers: containers(image) } },
      });
    await live.apply(job("task"), job("broken"));
    expect((await watch([job("task")])).verdict).toBe("healthy");
    expect((await watch([job("broken")])).message).toMatch(/Job default\/broken is Degraded: .*BackoffLimitExceeded/);
  });

  test("a Job that an earlier watch saw complete may be gone, and nothing else may", async () => {
    const [job, gone] = [object("batch/v1", "Job", "removed"), workload("Deployment", "removed", "good")];
    const seen = (kind: string, status = "Healthy") =>
      ({ kind, name: "removed", namespace: "default", status, message: "" }) as ObjectHealth;
    expect((await watch([job, service], { seenBefore: [seen("Job")] })).verdict).toBe("healthy");
    expect((await watch([job], { seenBefore: [seen("Job", "Progressing")] })).message).toContain("is Missing");
    expect((await watch([gone], { seenBefore: [seen("Deployment")] })).message).toContain("is Missing");
  });

  test.for(["v1", "v2"])(
    "an autoscaler in %s fails without its target, and passes once that exists",
    async (version) => {
      const name = `scaled-${version}`;
      const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name };
      const autoscaler = object(`autoscaling/${version}`, "HorizontalPodAutoscaler", name, {
        scaleTargetRef,
        maxReplicas: 3,
      });
      await live.apply(autoscaler);
      expect((await watch([autoscaler])).message).toContain(`${name} is Degraded: FailedGetScale`);

      // The controller takes longer to notice the target than a Degraded object is usually given.
      const gate = watch([autoscaler], { patience: { degradedMs: 0, stuckMs: 200_000 } });
      await gate.reaches("Degraded");
      await live.apply(workload("Deployment", name, "good"));
      // This cluster has no metrics server.
      const objects = [{ status: "Healthy", message: expect.stringContaining("FailedGetResourceMetric") }];
      expect(await gate).toMatchObject({ verdict: "healthy", objects });
    },
  );

  test("a timeout names what is not healthy", async () => {
    const claim = object("v1", "PersistentVolumeClaim", "data", {
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage: "1Gi" } },
    });
    await live.apply(claim);
    const { verdict, message } = await watch([service, claim], { timeoutMs: 500 });
    expect([verdict, message]).toEqual([
      "timeout",
      "Not healthy in time. PersistentVolumeClaim default/data is Progressing: not yet bound",
    ]);
    await cluster.kubectl(["annotate", "pvc/data", "stackyard.dev/skip-health=true"]);
    expect((await watch([service, claim])).verdict).toBe("healthy");
  });

  test("an object that is not there fails, but a Job that completed and was removed does not", async () => {
    expect((await watch([object("apps/v1", "Deployment", "absent")])).message).toContain("absent is Missing");
    const done = {
      ...object("batch/v1", "Job", "gone"),
      status: { conditions: [{ type: "Complete", status: "True" }] },
    };
    expect((await watch([done])).verdict).toBe("healthy");
  });

  test("a timed pause is waited out; one that needs a person is Suspended, and fails only on request", async () => {
    const rollout = object("argoproj.io/v1alpha1", "Rollout", "canary", {
      strategy: { canary: { steps: [{ pause: { duration: "1m" } }, { pause: {} }] } },
    });
    const pauseAt = (currentStepIndex: number) =>
      live.setStatus("default", "rollout/canary", {
        phase: "Paused",
        message: `step ${currentStepIndex}`,
        currentStepIndex,
        pauseConditions: [{ reason: "CanaryPauseStep" }],
      });
    await live.apply(rollout);
    await pauseAt(0);
    const gate = watch([rollout]);
    await gate.reaches("Suspended", "step 0");
    await pauseAt(1);
    expect(await gate).toMatchObject({ verdict: "suspended", message: "Rollout default/canary is Suspended: step 1" });
    expect(await watch([rollout], { failOnSuspended: true })).toMatchObject({
      verdict: "degraded",
      objects: [{ status: "Suspended" }],
    });
  });

  test("a user's rule is watched, and a Degraded status that passes does not fail the gate", async () => {
    const widget = object("example.test/v1", "Widget", "one");
    await live.apply(widget);
    await live.setStatus("default", "widget/one", { up: false });
    const rules = [{ group: "example.test", kind: "Widget", healthy: "status.up", degraded: "!status.up" }];
    const gate = watch([widget], { rules, patience: { degradedMs: 200_000, stuckMs: 200_000 } });
    await gate.reaches("Degraded");
    await live.setStatus("default", "widget/one", { up: true });
    expect((await gate).verdict).toBe("healthy");
  });

  test("a cancel ends the wait", async () => {
    const stuck = workload("Deployment", "stuck", "slow");
    await live.apply(stuck);
    const cancel = new AbortController();
    const gate = watch([stuck], { signal: cancel.signal });
    await gate.reaches("Progressing");
    cancel.abort(new Error("cancelled"));
    await expect(gate).rejects.toThrow("cancelled");
  });

  test("a Helm release's objects are watched; objects that are only read, or being deleted, are not", async () => {
    const absent = object("apps/v1", "Deployment", "absent");
    const [provider, release, read, old] = stateOf([
      { namespace: "default", resourceNames: { "Service/v1": ["web"], "ConfigMap/v1": ["a"] } },
      absent,
      absent,
    ]);
    const resources = [
      provider!,
      { ...release!, type: "kubernetes:helm.sh/v3:Release" },
      { ...read!, external: true },
      { ...old!, delete: true },
    ];
    expect((await watch([], { resources })).objects).toEqual([
      { kind: "Service", name: "web", namespace: "default", status: "Healthy", message: "" },
    ]);
  });
});

describe("finding the cluster", () => {
  test("a provider with no kubeconfig uses the profile's, and never the worker's", async () => {
    vi.stubEnv("KUBECONFIG", cluster.kubeconfigPath);
    const resources = stateOf([service], {});
    expect((await watch([], { resources })).message).toContain("has no Kubernetes profile");
    expect((await watch([], { resources, files: { [kubeconfigFile]: cluster.kubeconfig } })).verdict).toBe("healthy");
    vi.unstubAllEnvs();
  });

  test("each object is read through its own provider and context", async () => {
    const kubeconfig = kubeconfigWith((config) => {
      config.users.push({ name: "expired", user: { token: "expired" } });
      config.contexts.push({ name: "expired", context: { cluster: "test", user: "expired" } });
    });
    const resources = [
      ...stateOf([service], { kubeconfig }),
      ...stateOf([service], { kubeconfig, context: "expired" }, "2"),
    ];
    expect((await watch([], { resources })).objects).toMatchObject([
      { status: "Unknown", message: expect.stringContaining("401") },
      { status: "Healthy" },
    ]);
  });

  test("a credential plugin gets the profiles' variables and files, and of the worker's only its proxy and CAs", async () => {
    const [plugin, record] = [join(folder, "plugin.cjs"), join(folder, "record.json")];
    await writeFile(
      plugin,
      `const fs = require("fs");
       fs.writeFileSync(process.argv[2], JSON.stringify(process.env));
       console.log(JSON.stringify({ status: { token: fs.readFileSync(process.env.HOME + "/key", "utf8") } }));`,
    );
    const files = { "home/key": parse(cluster.kubeconfig).users[0].user.token };
    const exec = { command: process.execPath, args: [plugin, record], env: [{ name: "OWN", value: "1" }] };
    const kubeconfig = kubeconfigWith((config) => (config.users[0].user = { exec }));
    const gate = await watch([], { resources: stateOf([service], { kubeconfig }), env: { FROM_PROFILE: "1" }, files });
    expect(gate.verdict).toBe("healthy");
    const env = JSON.parse(await readFile(record, "utf8"));
    const forNetwork = Object.keys(process.env).filter((name) => networkVariables.test(name));
    const expected = ["FROM_PROFILE", "HOME", "KUBERNETES_EXEC_INFO", "OWN", "PATH", ...forNetwork];
    expect(Object.keys(env).sort()).toEqual(expected.sort());
    await expect(readFile(join(env.HOME, "key"))).rejects.toThrow("ENOENT");
  });

  test("an API server that is away for a while only delays the gate", async () => {
    const server = new URL(parse(cluster.kubeconfig).clusters[0].cluster.server);
    let away = true;
    const relay = createServer((client) => {
      if (away) return void client.destroy();
      const upstream = connect(Number(server.port), server.hostname).on("error", () => client.destroy());
      client
        .on("error", () => upstream.destroy())
        .pipe(upstream)
        .pipe(client);
    });
    await new Promise<void>((resolve) => relay.listen(0, "127.0.0.1", resolve));
    try {
      const address = `https://127.0.0.1:${(relay.address() as AddressInfo).port}`;
      const kubeconfig = kubeconfigWith((config) => (config.clusters[0].cluster.server = address));
      const gate = watch([], { resources: stateOf([service], { kubeconfig }) });
      await gate.reaches("Unknown", "cannot be reached");
      away = false;
      expect((await gate).verdict).toBe("healthy");
    } finally {
      relay.close();
    }
  });
});

// This runs alone, since an unavailable APIService makes kubectl's discovery fail.
test("an APIService is waited for until the API server finds it available", async () => {
  const name = "v1.extension.example.test";
  const spec = { group: "extension.example.test", version: "v1", groupPriorityMinimum: 100, versionPriority: 100 };
  const backend = { namespace: "default", name: "absent" };
  const apiService = object("apiregistration.k8s.io/v1", "APIService", name, { ...spec, service: backend });
  await live.apply(apiService);
  const gate = watch([apiService]);
  await gate.reaches("Progressing", "ServiceNotFound");

  // Without a Service, the API server itself is the backend.
  await cluster.kubectl(["patch", "apiservice", name, "--type=merge", "--patch", '{"spec":{"service":null}}']);
  expect((await gate).verdict).toBe("healthy");
});
