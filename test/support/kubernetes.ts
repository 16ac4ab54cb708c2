import { generateKeyPairSync, randomUUID } from "node:crypto";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { request } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { stringify } from "yaml";
import { type Api, type Decide, startKubelet } from "./kubelet.js";
import { freePort, output, type Server, startServer } from "./process.js";
import { tool } from "./tools.js";

export type { Pod, PodOutcome } from "./kubelet.js";

export interface Cluster {
  kubeconfig: string;
  kubeconfigPath: string;
  kubectl(args: string[], stdin?: string): Promise<string>;
  /** One request to the API server, which is far cheaper than a start of `kubectl`. */
  api: Api;
  /** Stands in for the kubelet. `decide` is asked again and again for each Pod; a later call replaces it. */
  runPods(decide: Decide): void;
  stop(): Promise<void>;
}

/**
 * A real etcd and Kubernetes API server on loopback, with no node until `runPods` adds one.
 * `controllers` adds the controller manager, without which a Deployment makes no Pods and a Namespace never goes.
 */
export async function startCluster({ controllers = false } = {}): Promise<Cluster> {
  const directory = await mkdtemp(join(tmpdir(), "stackyard-cluster-"));
  const file = (name: string) => join(directory, name);
  const servers: Server[] = [];
  let kubelet: ReturnType<typeof startKubelet> | undefined;

  async function start(name: "etcd" | "kube-apiserver" | "kube-controller-manager", flags: Record<string, unknown>) {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    // Go collects garbage less often so, which saves much of the CPU time of a server's start.
    const server = startServer(await tool(name), args, { env: { ...process.env, GOGC: "400" } });
    servers.unshift(server);
    return server;
  }

  async function stop() {
    try {
      await kubelet?.stop();
    } finally {
      for (const server of servers) await server.stop();
      await rm(directory, { recursive: true, force: true });
    }
  }

  try {
    const [store, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
    const etcd = await start("etcd", {
      "data-dir": file("etcd"),
      "listen-client-urls": store,
      "advertise-client-urls": store,
      "listen-peer-urls": peer,
      "initial-advertise-peer-urls": peer,
      "initial-cluster": `default=${peer}`,
      "unsafe-no-fsync": true,
    });
    await etcd.ready(async () => (await fetch(`${store}/health`)).ok);

    const token = randomUUID();
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    await writeFile(file("accounts.key"), privateKey.export({ type: "sec1", format: "pem" }));
    await writeFile(file("tokens.csv"), `${token},admin,admin,system:masters\n`);
    const port = await freePort();
    const url = `https://127.0.0.1:${port}`;
    const apiServer = await start("kube-apiserver", {
      "etcd-servers": store,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": port,
      // An Endpoints object may not hold a loopback address.
      "endpoint-reconciler-type": "none",
      "cert-dir": directory,
      "token-auth-file": file("tokens.csv"),
      "authorization-mode": "RBAC",
      "service-account-issuer": url,
      "service-account-key-file": file("accounts.key"),
      "service-account-signing-key-file": file("accounts.key"),
      "service-cluster-ip-range": "10.96.0.0/16",
      "allow-privileged": true,
      // No container runs: nothing needs an account's token, no webhook could answer, and the node is always ready.
      "disable-admission-plugins":
        "ServiceAccount,TaintNodesByCondition,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
    });
    const authority = () => readFile(file("apiserver.crt"));
    await apiServer.ready(async () => {
      const api = apiClient(url, token, await authority());
      await api("GET", "/readyz");
      await api("GET", "/api/v1/namespaces/default");
    });
    const api = apiClient(url, token, await authority());

    const kubeconfigPath = file("kubeconfig");
    const kubeconfig = kubeconfigFor(url, token, await authority());
    await writeFile(kubeconfigPath, kubeconfig);

    if (controllers) {
      const manager = await start("kube-controller-manager", {
        kubeconfig: kubeconfigPath,
        // It would evict every Pod, since the node sends no heartbeats.
        controllers: "*,-node-lifecycle-controller",
        "leader-elect": false,
        "secure-port": 0,
        "service-account-private-key-file": file("accounts.key"),
        "root-ca-file": file("apiserver.crt"),
        "flex-volume-plugin-dir": file("volume-plugins"),
        // At the default rate, deleting a Namespace takes far longer.
        "kube-api-qps": 500,
        "kube-api-burst": 1000,
      });
      await manager.ready(() => api("GET", "/api/v1/namespaces/default/serviceaccounts/default"));
    }

    const kubectl = await tool("kubectl");
    const common = [`--kubeconfig=${kubeconfigPath}`, `--cache-dir=${file("kubectl-cache")}`];
    return {
      kubeconfig,
      kubeconfigPath,
      api,
      kubectl: (args, stdin) => output(kubectl, [...common, ...args], { stdin }),
      runPods(decide) {
        kubelet ??= startKubelet(api, decide);
        kubelet.decide = decide;
      },
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

function kubeconfigFor(server: string, token: string, authority: Buffer) {
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": "test",
    clusters: [{ name: "test", cluster: { server, "certificate-authority-data": authority.toString("base64") } }],
    users: [{ name: "admin", user: { token } }],
    contexts: [{ name: "test", context: { cluster: "test", user: "admin" } }],
  };
  return stringify(config, { lineWidth: 0 });
}

function apiClient(url: string, token: string, ca: Buffer): Api {
  return (method, path, sent) =>
    new Promise((resolve, reject) => {
      const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
      const headers = { authorization: `Bearer ${token}`, "content-type": type };
      request(url + path, { method, ca, headers }, (response) => {
        const status = response.statusCode ?? 0;
        text(response).then((body) => {
          if (status < 300) resolve(body);
          else reject(Object.assign(new Error(`${method} ${path}: ${status} ${body}`), { status }));
        }, reject);
      })
        .on("error", reject)
        .end(sent && JSON.stringify(sent));
    });
}
