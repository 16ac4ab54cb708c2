// The other tests trust these servers to behave like the real thing, so that trust is checked here.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { type Cluster, startCluster } from "../support/kubernetes.js";
import { startPostgres } from "../support/postgres.js";
import { output } from "../support/process.js";
import { startS3 } from "../support/s3.js";
import { tool } from "../support/tools.js";

const patiently = { timeout: 120_000, interval: 200 };

describe("the test cluster", () => {
  let cluster: Cluster;
  beforeAll(async () => {
    cluster = await startCluster({ controllers: true });
    cluster.runPods((pod) => pod.spec.containers[0].image as "ready");
  });
  afterAll(() => cluster?.stop());
  const field = (object: string, path: string) => () => cluster.kubectl(["get", object, `-o=jsonpath={${path}}`]);

  test("workloads follow the fate of their Pods", async () => {
    await cluster.kubectl(["create", "deployment", "web", "--image=ready", "--replicas=2"]);
    await cluster.kubectl(["create", "job", "once", "--image=succeed"]);
    const labels = { app: "agent" };
    const template = { metadata: { labels }, spec: { containers: [{ name: "main", image: "ready" }] } };
    const spec = { selector: { matchLabels: labels }, template };
    const agent = { apiVersion: "apps/v1", kind: "DaemonSet", metadata: { name: "agent" }, spec };
    await cluster.kubectl(["apply", "--filename=-"], JSON.stringify(agent));
    await cluster.kubectl(["run", "broken", "--image=crash"]);
    await expect.poll(field("deployment/web", ".status.availableReplicas"), patiently).toBe("2");
    await expect.poll(field("job/once", ".status.succeeded"), patiently).toBe("1");
    await expect.poll(field("daemonset/agent", ".status.numberReady"), patiently).toBe("1");
    const waiting = ".status.containerStatuses[0].state.waiting.reason";
    await expect.poll(field("pod/broken", waiting), patiently).toBe("CrashLoopBackOff");
  });

  test("a deleted Pod terminates", async () => {
    await cluster.kubectl(["run", "placed", "--image=ready"]);
    await expect.poll(field("pod/placed", ".status.phase"), patiently).toBe("Running");
    await cluster.kubectl(["delete", "pod", "placed"]);
    await expect(cluster.kubectl(["get", "pod", "placed"])).rejects.toThrow("NotFound");
  });
});

test("PostgreSQL refuses connections while paused, and keeps its data", async () => {
  const postgres = await startPostgres();
  onTestFinished(postgres.stop);
  const url = await postgres.createDatabase();
  async function query(sql: string) {
    const client = new pg.Client(url);
    await client.connect();
    return (await client.query(sql).finally(() => client.end())).rows;
  }
  await query("create table kept as select 7 as n");
  await postgres.pause();
  await expect(query("select 1")).rejects.toThrow("ECONNREFUSED");
  await postgres.resume();
  expect(await query("select n from kept")).toEqual([{ n: 7 }]);
});

test("both Pulumi CLIs keep state in S3, with the right key only", async () => {
  const s3 = await startS3();
  onTestFinished(s3.stop);
  const cwd = await mkdtemp(join(tmpdir(), "stackyard-s3-test-"));
  onTestFinished(() => rm(cwd, { recursive: true, force: true }));
  await writeFile(join(cwd, "Pulumi.yaml"), "name: shop\nruntime: nodejs\n");
  const env = {
    ...s3.env,
    HOME: cwd,
    USER: "test",
    PULUMI_BACKEND_URL: s3.backendUrl,
    PULUMI_CONFIG_PASSPHRASE: "test",
    PULUMI_SKIP_UPDATE_CHECK: "true",
  };

  const list = ["stack", "ls", "--json"];
  for (const name of ["pulumi", "pulumi-current"] as const) {
    const cli = await tool(name);
    await output(cli, ["stack", "init", name], { cwd, env });
    expect(JSON.parse(await output(cli, list, { cwd, env }))).toContainEqual(expect.objectContaining({ name }));
    await expect(output(cli, list, { cwd, env: { ...env, AWS_SECRET_ACCESS_KEY: "wrong" } })).rejects.toThrow("403");
  }
});
