// Cloudflare cannot be reached, so its record is checked with Pulumi's mocks. The program still reads a real cluster.
import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { afterAll, beforeAll, expect, test } from "vitest";
import { deployTenant, tenantSchema } from "../../catalogue/components/tenant/index.js";
import { startCluster, type Cluster } from "../support/kubernetes.js";
import { output } from "../support/process.js";

let cluster: Cluster;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster?.stop());

async function declared(inputs: object) {
  const resources: pulumi.runtime.MockResourceArgs[] = [];
  const mocks: pulumi.runtime.Mocks = {
    call: (args) => args.inputs,
    newResource(args) {
      resources.push(args);
      const isReference = args.type === "pulumi:pulumi:StackReference";
      return {
        id: args.name,
        state: isReference ? { outputs: { kubeconfig: cluster.kubeconfig } } : { ...args.inputs, result: "generated" },
      };
    },
  };
  await pulumi.runtime.setMocks(mocks, "shop", "acme", false, "organization");
  await deployTenant(
    tenantSchema.parse({ tenant: "acme", cluster: { stack: "platform/gke" }, image: "shop:1", ...inputs }),
  );
  await pulumi.runtime.waitForRPCs();
  return resources;
}

const zoneId = "0123456789abcdef".repeat(2);

test.each([
  ["lb.example.test", "CNAME"],
  ["192.0.2.1", "A"],
  ["2001:db8::1", "AAAA"],
])("the target %s gives a record of type %s, for the Ingress's host", async (target, type) => {
  const resources = await declared({ ingress: { host: "acme.example.test" }, dns: { zoneId, target } });
  const record = resources.find((resource) => resource.type === "cloudflare:index/dnsRecord:DnsRecord");
  expect(record?.inputs).toEqual({ zoneId, name: "acme.example.test", type, content: target, ttl: 1, proxied: false });

  const objects = resources.filter((resource) => resource.type.startsWith("kubernetes:"));
  expect(objects).toHaveLength(5);
  for (const object of objects) expect(object.provider).toContain("pulumi:providers:kubernetes::acme");
});

test("a cluster without Argo Rollouts is refused by name", async () => {
  await expect(declared({ rollout: { strategy: "canary" } })).rejects.toThrow("does not serve Rollout");
});

test("without the Cloudflare SDK, the error says what to install", async () => {
  const folder = await mkdtemp(join(tmpdir(), "stackyard-no-cloudflare-"));
  try {
    await writeFile(join(folder, "package.json"), '{"type": "module"}');
    for (const file of ["model/errors.js", "catalogue/components/tenant/dns.js"]) {
      await cp(new URL(`../../dist/${file}`, import.meta.url), join(folder, file));
    }
    const script =
      "import(process.argv[1]).then((dns) => dns.loadCloudflare()).catch((error) => console.log(error.message))";
    const printed = await output(process.execPath, ["-e", script, join(folder, "catalogue/components/tenant/dns.js")]);
    expect(printed).toContain("npm install @pulumi/cloudflare");
  } finally {
    await rm(folder, { recursive: true });
  }
});
