// manifest-install through the real service, Kubernetes provider, API server and controller manager.
import { createHash } from "node:crypto";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { definitionOf } from "../support/objects.js";
import { expectNoChanges, startPlatform, type Platform } from "../support/platform.js";

const workload = (name: string) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name },
  spec: {
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: { containers: [{ name, image: `${name}:1` }] } },
  },
});
const widget = (version: string) => ({
  apiVersion: `example.test/${version}`,
  kind: "Widget",
  metadata: { name: "one" },
  spec: { size: 1 },
});
const placeholder = {
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name: "portal" },
  stringData: { TOKEN: "change-me", FIXED: "from-manifest" },
};
const release = [workload("portal"), placeholder, definitionOf("example.test", "Widget", "v1", "v1beta1")]
  .map((object) => stringify(object))
  .join("---\n");
const sha256 = createHash("sha256").update(release).digest("hex");

let platform: Platform;
let url: string;
const downloads = createServer((_request, response) => response.end(release));

beforeAll(async () => {
  await new Promise<void>((resolve) => downloads.listen(0, "127.0.0.1", resolve));
  url = `http://127.0.0.1:${(downloads.address() as AddressInfo).port}/v1/install.yaml`;
  platform = await startPlatform((cluster) => ({
    profiles: { own: { provider: "kubernetes", kubeconfig: { file: cluster.kubeconfigPath } } },
  }));
});
afterAll(async () => {
  downloads.close();
  await platform?.stop();
});

const install = (namespace: string, inputs: object) => ({
  program: "manifest-install",
  profiles: ["own"],
  inputs: { cluster: { profile: "own" }, namespace, ...inputs },
});
const overrideOf = (name: string, update: object) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name },
  update,
});

describe.concurrent("manifest-install", () => {
  test("adopts an installation, keeps its secrets across runs, and upgrades it in place", async () => {
    const { apply, get, secret, cluster } = platform;
    const inPortal = (kind: string, name: string, fields: object) => ({
      apiVersion: "v1",
      kind,
      metadata: { name, namespace: "portal" },
      ...fields,
    });
    await apply(
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "portal" } },
      inPortal("Secret", "portal", {
        stringData: { ADOPTED: "live-adopted", TOKEN: "live-token", PG: "live-password" },
      }),
      inPortal("Secret", "operator", { stringData: { LICENCE: "operator-licence" } }),
      inPortal("ConfigMap", "operator", { data: { BASE_URL: "portal.test" } }),
      inPortal("ConfigMap", "portal-override", {
        data: { override: stringify(overrideOf("portal", { spec: { replicas: 2, minReadySeconds: 9 } })) },
      }),
    );
    const targets = [{ name: "portal" }];
    const ingress = { apiVersion: "networking.k8s.io/v1", kind: "Ingress" };
    const inputs = {
      operator: { secret: "operator", configMap: "operator" },
      components: {
        database: { manifests: [{ objects: [workload("database")] }] },
        core: {
          manifests: [{ url, sha256 }],
          after: ["database"],
          overrideConfigMap: { name: "portal-override" },
          overrides: [overrideOf("portal", { spec: { minReadySeconds: null } })],
        },
        extras: { manifests: [{ yaml: stringify(widget("v1beta1")) }], ifServed: ingress },
        legacy: { manifests: [{ objects: [workload("legacy")] }], unlessServed: ingress },
        housekeeping: { manifests: [{ objects: [workload("housekeeping")] }], enabled: false },
      },
      namedSecrets: {
        TOKEN: { targets },
        ADOPTED: { targets },
        GENERATED: { targets },
        LICENCE: { targets, generate: false },
        PG: { targets: [...targets, { name: "database", key: "password" }], preferLive: true },
        UNUSED: { targets, component: "housekeeping" },
      },
      settings: { BASE_URL: { targets }, BUCKET: { targets, default: "logs" } },
    };

    const first = await platform.up("tools/portal", {
      ...install("portal", inputs),
      secrets: { TOKEN: "supplied-token", PG: "too-late" },
    });
    expect(first.health?.verdict).toBe("healthy");
    expect((first.outputs?.components as string[]).toSorted()).toEqual(["core", "database", "extras"]);
    const values = await secret("portal", "portal");
    expect(values).toEqual({
      TOKEN: "supplied-token",
      ADOPTED: "live-adopted",
      GENERATED: expect.stringMatching(/^[A-Za-z0-9]{32}$/),
      LICENCE: "operator-licence",
      PG: "live-password",
      FIXED: "from-manifest",
    });
    expect(await secret("portal", "database")).toEqual({ password: "live-password" });
    expect((await get("portal", "configmap/portal")).data).toEqual({ BASE_URL: "portal.test", BUCKET: "logs" });
    expect((await get("portal", "deployment/portal")).status.availableReplicas).toBe(2);

    expectNoChanges(await platform.up("tools/portal"));

    // The Secret and the Deployment are lost, and the next release moves an object to another component and version.
    const { uid } = (await get("portal", "widget/one")).metadata;
    await cluster.kubectl(["delete", "-n", "portal", "secret/portal", "deployment/portal"]);
    await platform.up("tools/portal", {
      set: { components: { extras: null, widgets: { manifests: [{ objects: [widget("v1")] }] } } },
    });
    expect(await secret("portal", "portal")).toEqual(values);
    expect((await get("portal", "widget/one")).metadata.uid).toBe(uid);

    const stored = await platform.storedState();
    for (const value of Object.values(values)) {
      expect(stored).not.toContain(value);
      expect(stored).not.toContain(Buffer.from(value).toString("base64"));
    }

    expect((await platform.yard.deploy("tools/portal", { operation: "destroy" })).status).toBe("succeeded");
    expect(await get("portal", "deployment/portal")).toBeUndefined();
    expect(await get("portal", "configmap/operator")).toBeDefined();
  });

  test("bad input fails before anything is applied", async () => {
    const core = { manifests: [{ objects: [workload("portal")] }] };
    const refusals: [object, string][] = [
      [{ components: { core: { manifests: [{ url, sha256: "0".repeat(64) }] } } }, `has the sha256 ${sha256}`],
      [{ components: { core: { ...core, overrides: [overrideOf("protal", {})] } } }, "protal matches nothing"],
      [{ components: { core }, settings: { BASE_URL: { targets: [{ name: "portal" }] } } }, "BASE_URL is required"],
    ];
    for (const [inputs, message] of refusals) {
      const { error } = await platform.yard.deploy("tools/refused", { operation: "up", ...install("refused", inputs) });
      expect(error?.message).toContain(message);
    }
    expect(await platform.get("default", "namespace/refused")).toBeUndefined();
  });
});
