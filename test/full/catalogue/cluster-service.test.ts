// The cluster programs through the real service, engine, Kubernetes provider and API server.
// k0sctl is a stand-in, which hands out that API server's kubeconfig; so is each cloud's provider.
import { afterAll, beforeAll, expect, test } from "vitest";
import app from "../../../catalogue/programs/cloudsql-app.js";
import k0s from "../../../catalogue/programs/k0s-cluster.js";
import gateway from "../../../catalogue/programs/wireguard-gateway.js";
import { exampleSecrets, withField } from "../../quick/catalogue/bad-inputs.js";
import { startCluster, type Cluster } from "../../support/kubernetes.js";
import { objectsOf } from "../../support/objects.js";
import { fullPulumi } from "../../support/tools.js";
import type { Props } from "./support/clouds.js";
import { dnsEndpointCrd } from "./support/dns-endpoint.js";
import { standInK0sctl } from "./support/k0sctl.js";
import { changed, startService, type Service } from "./support/service.js";

let cluster: Cluster, service: Service, k0sctl: Awaited<ReturnType<typeof standInK0sctl>>;
let migrationsFail = false;
const migrations = new Set<string>();
const edge = { stack: "infra/edge" };
const k0sRequest = { program: k0s.name, inputs: k0s.example, secrets: exampleSecrets[k0s.name] };

beforeAll(async () => {
  cluster = await startCluster({ controllers: true });
  cluster.runPods(({ metadata, spec }) => {
    if (spec.restartPolicy !== "Never") return "ready";
    migrations.add(metadata.uid);
    return migrationsFail ? "crash" : "succeed";
  });
  await cluster.kubectl(["create", "-f", "-"], dnsEndpointCrd);
  k0sctl = await standInK0sctl(cluster.kubeconfig);
  const { pulumi, path } = await fullPulumi();
  service = await startService({ pulumi, path: [k0sctl.directory, ...path], clouds: ["gcp", "hcloud", "random"] });
  await service.deploy(edge.stack, k0sRequest);
});

afterAll(async () => {
  await service?.stop();
  await Promise.all([cluster?.stop(), k0sctl?.remove()]);
});

test("k0s-cluster applies in place and only on a change, and is reset only once protect is off", async () => {
  const before = (await k0sctl.calls()).length;
  const commands = async () => (await k0sctl.calls()).slice(before).map(({ command }) => command);
  expect((await service.deploy("infra/spare", k0sRequest)).outputs).toMatchObject({ kubeconfig: "[secret]" });
  expect(changed(await service.deploy("infra/spare", { refresh: true }))).toEqual([]);
  expect((await service.yard.deploy("infra/spare", { operation: "destroy" })).status).toBe("failed");
  expect(await commands()).toEqual(["apply"]);

  expect(changed(await service.deploy("infra/spare", { set: { version: "v1.36.4+k0s.0", protect: false } }))).toEqual([
    "update",
  ]);
  const records = await service.records();
  expect(records).toContain("v1.36.4+k0s.0");
  expect(records).not.toContain("PRIVATE KEY");
  expect(records).not.toContain(/token: (\S+)/.exec(cluster.kubeconfig)![1]);
  await service.deploy("infra/spare", { operation: "destroy" });
  expect(await commands()).toEqual(["apply", "apply", "reset"]);
});

test("cloudsql-app migrates once for each release, and releases only after the migration has succeeded", async () => {
  const image = async () =>
    (await objectsOf(cluster).get("shop", "deployment/shop")).spec.template.spec.containers[0].image;
  await service.deploy("apps/shop", { program: app.name, inputs: { ...app.example, cluster: edge } });
  expect(changed(await service.deploy("apps/shop", { refresh: true }))).toEqual([]);
  expect(migrations.size).toBe(1);

  migrationsFail = true;
  const failed = await service.yard.deploy("apps/shop", {
    operation: "up",
    refresh: false,
    set: { app: { image: "shop:2" } },
  });
  expect([failed.status, await image(), migrations.size]).toEqual(["failed", "registry.example.com/shop:1.4.2", 2]);
  migrationsFail = false;
  await service.deploy("apps/shop");
  expect([await image(), migrations.size]).toEqual(["shop:2", 3]);

  const { password } = await service.yard.client.outputs("apps/shop", { showSecrets: true });
  expect(password).toHaveLength(32);
  expect(await service.records()).not.toContain(password);
});

test("wireguard-gateway keeps its keys when the peers change, and refuses a label that no server has", async () => {
  const [laptop, office] = gateway.example!.peers as Props[];
  const inputs = { ...gateway.example, cluster: edge };
  const configs = async () =>
    (await service.yard.client.outputs("net/vpn", { showSecrets: true })).peerConfigs as Props;
  const pod = async () => (await objectsOf(cluster).get("wireguard", "deployment/wireguard")).spec.template;
  await service.deploy("net/vpn", { program: gateway.name, inputs });
  const [before, podBefore] = [await configs(), await pod()];
  expect(changed(await service.deploy("net/vpn", { set: { peers: [office, laptop] } }))).toEqual([]);

  const phone = { name: "phone", address: "10.0.200.4" };
  await service.deploy("net/vpn", { set: { peers: [phone, laptop, { ...office, keyVersion: 1 }] } });
  const after = await configs();
  expect([after.laptop === before.laptop, after.office === before.office]).toEqual([true, false]);
  expect(await pod()).not.toEqual(podBefore);
  expect(await service.records()).not.toContain(/PrivateKey = (.*)/.exec(after.laptop)![1]);

  const mistyped = withField(inputs, "hetzner.gatewayLabel", { key: "wiregaurd", value: "gateway" });
  const { status, error } = await service.yard.deploy("net/vpn", { operation: "preview", inputs: mistyped });
  expect([status, error?.message]).toEqual(["failed", expect.stringContaining("has the label wiregaurd=gateway")]);
});
