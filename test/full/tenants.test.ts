// tenant-service and cluster-registry through the real service, Kubernetes provider, API server and controller manager.
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { definitionOf } from "../support/objects.js";
import { expectNoChanges, startPlatform, type Platform } from "../support/platform.js";

let platform: Platform;
const registry = { stack: "platform/clusters", provider: "GCP", region: "europe-west1" };

beforeAll(async () => {
  platform = await startPlatform(async (cluster, folder) => {
    await writeFile(join(folder, "kubeconfig"), cluster.kubeconfig);
    // It exports a kubeconfig, as the programs that make clusters do.
    await mkdir(join(folder, "programs"));
    await writeFile(
      join(folder, "programs", "one.mjs"),
      'export default { name: "one-cluster", run: ({ secrets }) => ({ kubeconfig: secrets.it }) };',
    );
    return {
      temporal: { heartbeatTimeoutSeconds: 8 },
      programs: [join(folder, "programs")],
      profiles: { own: { provider: "kubernetes", kubeconfig: { file: join(folder, "kubeconfig") } } },
    };
  });
  await platform.apply(
    definitionOf("argoproj.io", "Rollout", "v1alpha1"),
    definitionOf("external-secrets.io", "ExternalSecret", "v1"),
  );
  const clusters = [
    { provider: "gcp", region: "europe-west1", secret: "test" },
    { provider: "aws", region: "eu-west-3", secret: "test" },
  ];
  const secrets = { test: platform.cluster.kubeconfig };
  const { outputs } = await platform.up(registry.stack, { program: "cluster-registry", inputs: { clusters }, secrets });
  expect(outputs?.clusters).toEqual(["aws/eu-west-3", "gcp/europe-west1"]);
});
afterAll(() => platform?.stop());

// These tests run at once and make several deployments each, so on two cores every one lasts about as long as the file.
vi.setConfig({ testTimeout: 600_000 });

const tenant = (name: string, inputs: object = {}) => ({
  program: "tenant-service",
  inputs: { tenant: name, cluster: registry, image: "shop:1", minReadySeconds: 0, ...inputs },
});
const attempt = (stack: string, request: object) => platform.yard.deploy(stack, { operation: "up", ...request });
const imageOf = async (namespace: string, object = "deployment/app") =>
  (await platform.get(namespace, object))?.spec.template.spec.containers[0].image;
const until = (check: () => Promise<unknown>) => vi.waitFor(check, { timeout: 200_000, interval: 300 });

describe.concurrent("three tenants on one cluster", () => {
  test("acme: a second up changes nothing, nothing secret is stored in the clear, and the namespace is its own", async () => {
    const inputs = {
      replicas: 2,
      env: { MODE: "live" },
      resources: { requests: { cpu: 0.5, memory: "1024Mi" } },
      ingress: { host: "acme.test" },
    };
    const first = platform.up("shop/acme", { ...tenant("acme", inputs), secrets: { API_KEY: "supplied-api-key" } });
    await Promise.race([
      first,
      until(() => platform.setStatus("acme", "ingress/app", { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } })),
    ]);
    const { health, outputs } = await first;
    expect(health?.verdict).toBe("healthy");
    expect(health?.objects.map(({ kind }) => kind).sort()).toEqual(["Deployment", "Ingress", "Service"]);
    expect(outputs).toMatchObject({ namespace: "acme", service: "app.acme.svc", url: "http://acme.test/" });
    expect((await platform.get("acme", "deployment/app")).status.availableReplicas).toBe(2);
    const credentials = await platform.secret("acme", "app-credentials");
    expect(credentials).toEqual({ PASSWORD: expect.stringMatching(/^[A-Za-z0-9]{32}$/), API_KEY: "supplied-api-key" });

    expectNoChanges(await platform.up("shop/acme"));
    expect(await platform.secret("acme", "app-credentials")).toEqual(credentials);

    const stored = (await platform.storedState()) + JSON.stringify(await first);
    for (const secret of [...Object.values(credentials), parse(platform.cluster.kubeconfig).users[0].user.token]) {
      expect(stored).not.toContain(secret);
      expect(stored).not.toContain(Buffer.from(secret).toString("base64"));
    }

    const rival = await attempt("shop/rival", tenant("acme"));
    expect(rival.error?.message).toContain("The namespace acme belongs to the stack shop/acme");
  });

  test("globex: a crash loop fails the gate, also in a soak, and a rollback restores the last good image", async () => {
    await platform.up(
      "shop/globex",
      tenant("globex", { cluster: { ...registry, provider: "aws", region: "eu-west-3" } }),
    );
    const failed = await attempt("shop/globex", { set: { image: "shop:broken" }, rollbackOnFailure: true });
    expect(failed).toMatchObject({ status: "failed", error: { code: "unhealthy" }, health: { verdict: "degraded" } });
    expect(failed.error?.message).toMatch(/Deployment globex\/app is Degraded: Pod app-.*CrashLoopBackOff/);

    const rollback = await platform.yard.final(failed.rollbackId ?? "none was queued");
    expect(rollback).toMatchObject({
      status: "succeeded",
      sequence: failed.sequence + 1,
      health: { verdict: "healthy" },
    });
    expect(await imageOf("globex")).toBe("shop:1");
    expect([failed.checks, rollback.checks]).toMatchObject([
      [{ name: "kubernetes", status: "failed" }],
      [{ status: "passed" }],
    ]);
    expect(await platform.yard.client.check("shop/globex")).toMatchObject([
      { check: "kubernetes", outcome: "passed", value: 0 },
    ]);

    // It breaks during a soak. A resume has the rollout measure at once, where it would wait for a minute.
    const { client } = platform.yard;
    const { id } = await client.startRollout({ stacks: ["shop/globex"], soakSeconds: 3600 });
    await until(async () => expect((await client.rollout(id)).status).toBe("soaking"));
    await client.steerRollout(id, "pause");
    await platform.cluster.kubectl(["--namespace=globex", "set", "image", "deployment/app", "*=shop:broken"]);
    await client.steerRollout(id, "resume");
    await until(async () => expect((await client.rollout(id)).status).toBe("failed"));
    expect((await client.rolloutStacks(id)).items[0].error).toContain("CrashLoopBackOff");
  });

  test("initech: a Rollout and an ExternalSecret pass through their states", async () => {
    const steps = [{ setWeight: 20 }, { pause: {} }];
    const externalSecret = { store: "vault", data: { DATABASE_URL: { key: "initech/database" } } };
    const rolloutIs = async (image: string, status: object) => {
      await until(async () => expect(await imageOf("initech", "rollout/app")).toBe(image));
      const { generation } = (await platform.get("initech", "rollout/app")).metadata;
      await platform.setStatus("initech", "rollout/app", { observedGeneration: String(generation), ...status });
    };
    const secretIs = (status: string, reason: string) =>
      platform.setStatus("initech", "externalsecret/app-external", { conditions: [{ type: "Ready", status, reason }] });

    const first = platform.up(
      "shop/initech",
      tenant("initech", { rollout: { strategy: "canary", steps }, externalSecret }),
    );
    await Promise.race([first, rolloutIs("shop:1", { phase: "Progressing" })]);
    const waiting = [
      { kind: "ExternalSecret", status: "Progressing" },
      { kind: "Rollout", status: "Progressing" },
    ];
    await until(async () =>
      expect(await platform.liveHealth("shop/initech")).toEqual(
        expect.arrayContaining(waiting.map((item) => expect.objectContaining(item))),
      ),
    );
    await secretIs("True", "SecretSynced");
    await rolloutIs("shop:1", { phase: "Healthy" });
    expect((await first).health?.verdict).toBe("healthy");
    expect((await platform.get("initech", "rollout/app")).spec.strategy.canary.steps).toEqual(steps);

    // Until the status is written, it still says Healthy, of the version before.
    const paused = platform.up("shop/initech", { set: { image: "shop:2" } });
    await Promise.race([paused, rolloutIs("shop:2", { phase: "Paused", message: "CanaryPauseStep" })]);
    expect((await paused).health).toMatchObject({
      verdict: "suspended",
      objects: { 0: { kind: "Rollout", status: "Suspended" } },
    });

    await rolloutIs("shop:2", { phase: "Degraded", message: "RolloutAborted" });
    await secretIs("False", "SecretSyncedError");
    const failed = await attempt("shop/initech", {});
    expect(failed.error?.code).toBe("unhealthy");
    expect(
      failed.health?.objects
        .filter(({ status }) => status === "Degraded")
        .map(({ message }) => message)
        .sort(),
    ).toEqual(["RolloutAborted", "SecretSyncedError"]);
    expectNoChanges(failed);
    expect(await platform.yard.client.check("shop/initech")).toMatchObject([{ outcome: "failed", value: 2 }]);
  });
});

describe.concurrent("choosing the cluster", () => {
  test("a cluster that is not on offer is an error that lists those that are", async () => {
    const { error } = await attempt("shop/lost", tenant("lost", { cluster: { ...registry, region: "mars" } }));
    expect(error?.message).toMatch(/no usable kubeconfig for gcp\/mars.*aws\/eu-west-3, gcp\/europe-west1/);
    expect(await platform.get("default", "namespace/lost")).toBeUndefined();
  });

  test("a request's kubeconfig may not run a command on the worker", async () => {
    const config = {
      ...parse(platform.cluster.kubeconfig),
      users: [{ name: "admin", user: { exec: { command: "true" } } }],
    };
    const inputs = { clusters: [{ provider: "a", region: "b", secret: "it" }] };
    const { error } = await attempt("platform/plugin", {
      program: "cluster-registry",
      inputs,
      secrets: { it: JSON.stringify(config) },
    });
    expect(error?.message).toContain("uses the worker's commands or files (exec)");
  });

  test("moving a tenant to a profile deletes nothing, and the profile's token can then be rotated", async () => {
    const { cluster, folder, get } = platform;
    const signInAs = async (account: string) => {
      await cluster.kubectl(["create", "serviceaccount", account]);
      await cluster.kubectl([
        "create",
        "clusterrolebinding",
        account,
        "--clusterrole=cluster-admin",
        `--serviceaccount=default:${account}`,
      ]);
      const token = (await cluster.kubectl(["create", "token", account])).trim();
      await writeFile(
        join(folder, "kubeconfig"),
        JSON.stringify({ ...parse(cluster.kubeconfig), users: [{ name: "admin", user: { token } }] }),
      );
    };
    await platform.up("shop/hooli", tenant("hooli"));
    const before = await get("hooli", "deployment/app");
    const password = (await platform.secret("hooli", "app-credentials")).PASSWORD;

    await signInAs("first");
    const rotated = { cluster: { profile: "own" }, credentials: { PASSWORD: { rotation: 1 } } };
    await platform.up("shop/hooli", { ...tenant("hooli", rotated), profiles: ["own"] });
    const after = await get("hooli", "deployment/app");
    expect(after.metadata.uid).toBe(before.metadata.uid);
    expect((await platform.secret("hooli", "app-credentials")).PASSWORD).not.toBe(password);
    expect(after.spec.template.metadata.annotations).not.toEqual(before.spec.template.metadata.annotations);

    await cluster.kubectl(["delete", "clusterrolebinding", "first"]);
    await signInAs("second");
    const destroyed = await platform.yard.deploy("shop/hooli", { operation: "destroy" });
    expect([destroyed.error, destroyed.status]).toEqual([null, "succeeded"]);
    expect(await get("default", "namespace/hooli")).toBeUndefined();
  });

  test("blue-green leaves the Service's selector to Argo, and a Deployment takes it back", async () => {
    await platform.up("shop/umbrella", {
      ...tenant("umbrella", { rollout: { strategy: "blueGreen" } }),
      health: false,
    });
    const patch = JSON.stringify({ spec: { selector: { "rollouts-pod-template-hash": "abc" } } });
    await platform.cluster.kubectl([
      "patch",
      "-n",
      "umbrella",
      "service/app",
      "-p",
      patch,
      "--field-manager=rollouts-controller",
    ]);
    const selector = async () => (await platform.get("umbrella", "service/app")).spec.selector;
    await platform.up("shop/umbrella", { set: { image: "shop:2" }, health: false });
    expect(await selector()).toHaveProperty("rollouts-pod-template-hash");
    await platform.up("shop/umbrella", { set: { rollout: null } });
    expect(await selector()).toEqual({ "app.kubernetes.io/name": "app" });
  });
});

test("on a cluster's own stack: the gate outlives its worker, and can be cancelled", async () => {
  const { yard, cluster } = platform;
  await platform.up("platform/one", { program: "one-cluster", secrets: { it: cluster.kubeconfig } });
  const request = tenant("stark", { cluster: { stack: "platform/one" }, ingress: { host: "stark.test" } });
  const waitingOnIngress = () =>
    until(async () =>
      expect((await platform.liveHealth("shop/stark"))?.[0]).toMatchObject({ kind: "Ingress", status: "Progressing" }),
    );

  const cancelled = await yard.submit("shop/stark", { operation: "up", ...request });
  await waitingOnIngress();
  await yard.client.cancel(cancelled.id);
  expect((await yard.final(cancelled.id)).status).toBe("cancelled");

  const { id } = await yard.submit("shop/stark", { operation: "up", refresh: false });
  await waitingOnIngress();
  await yard.workers[0]?.kill();
  await platform.setStatus("stark", "ingress/app", { loadBalancer: { ingress: [{ ip: "192.0.2.2" }] } });
  await yard.startWorker();
  expect(await yard.final(id)).toMatchObject({ status: "succeeded", health: { verdict: "healthy" } });
});
