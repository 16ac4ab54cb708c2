// Every Kubernetes object of the catalogue, sent to a real API server that refuses unknown fields.
import { afterAll, beforeAll, expect, test } from "vitest";
import app from "../../../catalogue/programs/cloudsql-app.js";
import addons from "../../../catalogue/programs/hetzner-addons.js";
import gateway from "../../../catalogue/programs/wireguard-gateway.js";
import { startCluster, type Cluster } from "../../support/kubernetes.js";
import { dnsEndpointCrd } from "./support/dns-endpoint.js";
import { declare, manifestOf, type Run } from "./support/mocks.js";

let cluster: Cluster;
const create = (manifest: string, ...flags: string[]) =>
  cluster.kubectl(["create", "--validate=strict", "--warnings-as-errors", "-o", "name", "-f", "-", ...flags], manifest);

beforeAll(async () => {
  cluster = await startCluster();
  await create(dnsEndpointCrd);
  await cluster.kubectl(["wait", "--for=condition=Established", "crd", "--all", "--timeout=120s"]);
});
afterAll(() => cluster?.stop());

/** Sends the objects, and then a Pod from each template, since admission judges only Pods. */
async function send(run: Run) {
  const created = await create(manifestOf(run));
  for (const { inputs } of [...run.all("Job"), ...run.all("Deployment")]) {
    const metadata = { generateName: "pod-", namespace: inputs.metadata.namespace };
    await create(
      JSON.stringify({ apiVersion: "v1", kind: "Pod", metadata, spec: inputs.spec.template.spec }),
      "--dry-run=server",
    );
  }
  return created
    .trim()
    .split("\n")
    .map((line) => line.split(/[./]/)[0])
    .sort();
}

test.each([
  ["native", "workload"],
  ["native", "key"],
  ["tombstone", "workload"],
  ["tombstone", "key"],
])("cloudsql-app, %s with %s, passes the restricted pod security level", async (sidecar, identity) => {
  const namespace = `${sidecar}-${identity}`;
  await cluster.kubectl(["create", "namespace", namespace]);
  await cluster.kubectl(["label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted"]);
  const kinds = await send(await declare(app, { inputs: { namespace, identity, proxy: { sidecar } } }));
  expect([...new Set(kinds)]).toEqual(["deployment", "job", "secret", "service", "serviceaccount"]);
});

test("cloudsql-app with no port and no migration", async () => {
  const inputs = { app: { image: "worker:1", command: ["work"], env: { MODE: "a b" } }, migration: undefined };
  expect(await send(await declare(app, { inputs }))).toEqual(["deployment", "namespace", "secret", "serviceaccount"]);
});

test("wireguard-gateway", async () => {
  expect(await send(await declare(gateway))).toEqual(["deployment", "dnsendpoint", "namespace", "secret"]);
});

test("hetzner-addons", async () => {
  expect(await send(await declare(addons, { secrets: { token: "t".repeat(64) } }))).toEqual(["secret"]);
});
