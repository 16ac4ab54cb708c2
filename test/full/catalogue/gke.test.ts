import { generateKeyPairSync, verify } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import gke from "../../../catalogue/programs/gke-cluster.js";
import { selectKubeconfig } from "../../../catalogue/components/clusters/select.js";
import { gkeKubeconfig } from "../../../catalogue/components/gke/kubeconfig.js";
import { startCluster, type Cluster } from "../../support/kubernetes.js";
import { output } from "../../support/process.js";
import { tool } from "../../support/tools.js";
import { declare } from "./support/mocks.js";

describe("under mocks", () => {
  test("nodes are private, run as an account of few roles, and use Workload Identity", async () => {
    const run = await declare(gke);
    const [cluster, pool, account] = [run.one("Cluster"), run.one("NodePool"), run.one("Account")];
    expect(cluster.inputs).toMatchObject({
      workloadIdentityConfig: { workloadPool: "acme-platform.svc.id.goog" },
      privateClusterConfig: { enablePrivateNodes: true },
      masterAuthorizedNetworksConfig: { cidrBlocks: [{ cidrBlock: "198.51.100.7/32" }] },
      removeDefaultNodePool: true,
      subnetwork: run.one("Subnetwork").id,
    });
    const node = { serviceAccount: account.state.email, workloadMetadataConfig: { mode: "GKE_METADATA" } };
    expect([cluster.inputs.nodeConfig, pool.inputs.nodeConfig]).toMatchObject([node, node]);
    const roles = run.all("IAMMember").map(({ inputs }) => inputs.role);
    expect(roles.sort()).toEqual(["roles/artifactregistry.reader", "roles/container.defaultNodeServiceAccount"]);
    for (const earlier of [...run.all("IAMMember"), ...run.all("Service"), run.one("RouterNat")]) {
      expect(run.waits(cluster, earlier), earlier.urn).toBe(true);
    }
  });

  test("pools, zones and a network of the user's are passed on", async () => {
    const taints = [{ key: "batch", effect: "NoExecute" }];
    const run = await declare(gke, {
      inputs: {
        name: "a".repeat(40),
        location: "europe-west1-b",
        zones: ["europe-west1-b", "europe-west1-c"],
        network: { name: "shared", subnetwork: "nodes" },
        nodePools: [{ name: "web" }, { name: "batch", minPerZone: 0, maxPerZone: 9, spot: true, taints }],
      },
    });
    expect(run.all("Network")).toEqual([]);
    expect(run.one("Cluster").inputs).toMatchObject({ network: "shared", nodeLocations: ["europe-west1-c"] });
    expect(run.one("NodePool", "gke-batch").inputs).toMatchObject({
      autoscaling: { minNodeCount: 0, maxNodeCount: 9 },
      nodeConfig: { spot: true, taints: [{ key: "batch", value: "", effect: "NO_EXECUTE" }] },
    });
    expect(run.one("Account").inputs.accountId).toMatch(/^[a-z][a-z0-9-]{4,28}[a-z0-9]$/);
  });

  test("the kubeconfig is secret, the same on every run, and one that a tenant can use", async () => {
    const [first, second] = [await declare(gke), await declare(gke)];
    expect(first.secretOutputs).toEqual(["kubeconfig"]);
    expect(second.outputs.kubeconfig).toBe(first.outputs.kubeconfig);
    const { clusters } = parse(selectKubeconfig({ stack: "infra/gke" }, first.outputs));
    expect(clusters[0].cluster).toEqual({
      server: "https://203.0.113.1",
      "certificate-authority-data": btoa("authority"),
    });
  });

  test("a destroy deletes nothing until protect is off", async () => {
    expect((await declare(gke)).lostOnDestroy()).toEqual([]);
    const open = await declare(gke, { inputs: { protect: false } });
    expect(open.resources.filter(({ options }) => options.protect)).toEqual([]);
    expect(open.one("Cluster").inputs.deletionProtection).toBe(false);
  });
});

describe("the kubeconfig, with kubectl and a real API server", () => {
  const keys = generateKeyPairSync("rsa", { modulusLength: 2048 });
  let cluster: Cluster, directory: string, token: string, key: Record<string, string>;

  // Stands in for Google's token endpoint.
  const google = createServer(async (request, response) => {
    const [header = "", claims = "", signature = ""] = new URLSearchParams(await text(request))
      .get("assertion")!
      .split(".");
    const signed = verify(
      "sha256",
      Buffer.from(`${header}.${claims}`),
      keys.publicKey,
      Buffer.from(signature, "base64url"),
    );
    const { iss, aud, scope } = JSON.parse(Buffer.from(claims, "base64url").toString());
    const good = signed && iss === "ci@acme.invalid" && aud === key.token_uri && scope.includes("userinfo.email");
    response
      .writeHead(good ? 200 : 400)
      .end(JSON.stringify(good ? { access_token: token } : { error: "invalid_grant" }));
  });

  beforeAll(async () => {
    cluster = await startCluster();
    directory = await mkdtemp(join(tmpdir(), "stackyard-gke-"));
    // Node alone is on PATH. Its own directory may hold Google's real plugin, which would look for real credentials.
    await symlink(process.execPath, join(directory, "node"));
    await once(google.listen(0, "127.0.0.1"), "listening");
    const { clusters, users } = parse(cluster.kubeconfig);
    const { server, "certificate-authority-data": authority } = clusters[0].cluster;
    token = users[0].user.token;
    await writeFile(
      join(directory, "config"),
      gkeKubeconfig({ name: "on", endpoint: new URL(server).host, authority }),
    );
    key = {
      type: "service_account",
      client_email: "ci@acme.invalid",
      private_key: keys.privateKey.export({ type: "pkcs8", format: "pem" }) as string,
      token_uri: `http://127.0.0.1:${(google.address() as AddressInfo).port}/token`,
    };
  });

  afterAll(async () => {
    google.close();
    await cluster?.stop();
    await rm(directory, { recursive: true, force: true });
  });

  async function whoAmI(variables: Record<string, string>) {
    const env = { PATH: directory, HOME: directory, KUBECONFIG: join(directory, "config") };
    const args = ["auth", "whoami", "-o", "jsonpath={.status.userInfo.username}"];
    return output(await tool("kubectl"), args, { env: { ...env, ...variables } });
  }

  test("signs in with a key, the path of one, or an access token", async () => {
    await writeFile(join(directory, "key.json"), JSON.stringify(key));
    expect(await whoAmI({ GOOGLE_CREDENTIALS: JSON.stringify(key) })).toBe("admin");
    expect(await whoAmI({ GOOGLE_APPLICATION_CREDENTIALS: join(directory, "key.json") })).toBe("admin");
    expect(await whoAmI({ GOOGLE_OAUTH_ACCESS_TOKEN: token })).toBe("admin");
  });

  test("acts as the account that the profile impersonates", async () => {
    // Google's address is fixed, so this takes the place of fetch and nothing leaves the machine.
    const mock = `globalThis.fetch = async (url, { headers }) => Response.json(
      url.endsWith("/deployer@acme.invalid:generateAccessToken") && headers.authorization === "Bearer own"
        ? { accessToken: "${token}" } : {})`;
    await writeFile(join(directory, "fetch.cjs"), mock);
    const env = { GOOGLE_OAUTH_ACCESS_TOKEN: "own", GOOGLE_IMPERSONATE_SERVICE_ACCOUNT: "deployer@acme.invalid" };
    expect(await whoAmI({ ...env, NODE_OPTIONS: `--require ${join(directory, "fetch.cjs")}` })).toBe("admin");
  });

  test("says why it cannot sign in, and quotes no key", async () => {
    const refused = whoAmI({ GOOGLE_CREDENTIALS: JSON.stringify({ ...key, client_email: "gone@acme.invalid" }) });
    await expect(refused).rejects.toThrow(/Cannot sign in to GKE: .* answered 400: .*invalid_grant/);
    const broken = await whoAmI({ GOOGLE_CREDENTIALS: '{"private_key": hunter2' }).catch(String);
    expect(broken).toContain("neither JSON nor the path");
    expect(broken).not.toContain("hunter2");
  });

  test("leaves other kinds of credential to Google's plugin", async () => {
    await expect(whoAmI({})).rejects.toThrow("Name a gcp profile, or install gke-gcloud-auth-plugin");
    const plugin = `#!/bin/sh\n[ "$1" = --use_application_default_credentials ] && echo '{"status":{"token":"${token}"}}'`;
    await writeFile(join(directory, "gke-gcloud-auth-plugin"), plugin, { mode: 0o755 });
    expect(await whoAmI({})).toBe("admin");
  });
});
