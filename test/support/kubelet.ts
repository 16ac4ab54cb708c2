// Stands in for one node's kubelet and the scheduler: it runs no container, and writes the Pod statuses that they would.
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Container, V1ObjectMeta, V1PodSpec, V1PodStatus } from "@kubernetes/client-node";

export interface Pod {
  metadata: V1ObjectMeta & { name: string; namespace: string; uid: string };
  spec: V1PodSpec;
  status: V1PodStatus;
}
export type PodOutcome = "ready" | "crash" | "pending" | "succeed";
export type Decide = (pod: Pod) => PodOutcome;
export type Api = (method: string, path: string, body?: object) => Promise<string>;

// With no address, so that the API server has nothing to dial for logs or exec.
const node = {
  metadata: { name: "test-node", labels: { "kubernetes.io/os": "linux", "kubernetes.io/hostname": "test-node" } },
  status: { conditions: [{ type: "Ready", status: "True" }] },
};

export function startKubelet(api: Api, decide: Decide) {
  const seen = new Map<string, { address: string; outcome?: PodOutcome }>();
  let stopped = false;

  async function settle(pod: Pod) {
    const { namespace, name, uid, deletionTimestamp } = pod.metadata;
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    if (deletionTimestamp) {
      if (pod.metadata.deletionGracePeriodSeconds) await api("DELETE", `${path}?gracePeriodSeconds=0`);
    } else if (!pod.spec.nodeName) {
      await api("POST", `${path}/binding`, { metadata: { name }, target: { name: node.metadata.name } });
    } else if (pod.status.phase !== "Succeeded" && pod.status.phase !== "Failed") {
      const known = seen.get(uid) ?? { address: `10.244.${Math.floor(seen.size / 250)}.${(seen.size % 250) + 1}` };
      seen.set(uid, known);
      const outcome = kubelet.decide(pod);
      if (outcome === known.outcome) return;
      // The version makes the write fail if the Pod was replaced by one of the same name.
      const metadata = { resourceVersion: pod.metadata.resourceVersion };
      await api("PATCH", `${path}/status`, { metadata, status: statusFor(pod, outcome, known.address) });
      known.outcome = outcome;
    }
  }

  async function loop() {
    await api("POST", "/api/v1/nodes", node);
    while (!stopped) {
      await sleep(250);
      const { items } = JSON.parse(await api("GET", "/api/v1/pods")) as { items: Pod[] };
      for (const pod of items) {
        await settle(pod).catch((error) => {
          // The Pod changed or went, or its Namespace is going and takes no binding.
          if (![403, 404, 409].includes(error.status)) throw error;
        });
      }
    }
  }

  const finished = loop();
  finished.catch((error) => console.error("The stand-in kubelet failed:", error));
  const kubelet = {
    decide,
    stop() {
      stopped = true;
      return finished;
    },
  };
  return kubelet;
}

function statusFor(pod: Pod, outcome: PodOutcome, address: string) {
  const now = new Date().toISOString();
  const ready = outcome === "ready";
  const restarts = outcome === "crash" && pod.spec.restartPolicy !== "Never";
  const exit = (exitCode: number) => ({
    terminated: { exitCode, reason: exitCode ? "Error" : "Completed", startedAt: now, finishedAt: now },
  });
  const backOff = { waiting: { reason: "CrashLoopBackOff", message: "back-off restarting failed container" } };
  const [phase, state] = {
    ready: ["Running", { running: { startedAt: now } }],
    pending: ["Pending", { waiting: { reason: "ContainerCreating" } }],
    succeed: ["Succeeded", exit(0)],
    crash: restarts ? ["Running", backOff] : ["Failed", exit(1)],
  }[outcome];

  const condition = (type: string, holds: boolean) => ({
    type,
    status: holds ? "True" : "False",
    lastTransitionTime: now,
    ...(holds ? {} : { reason: outcome === "succeed" ? "PodCompleted" : "ContainersNotReady" }),
  });
  const container = ({ name, image }: V1Container) => ({ name, image, imageID: "", restartCount: 0 });
  return {
    phase,
    startTime: pod.status.startTime ?? now,
    podIP: address,
    podIPs: [{ ip: address }],
    conditions: [
      condition("PodScheduled", true),
      condition("Initialized", true),
      condition("ContainersReady", ready),
      condition("Ready", ready),
    ],
    initContainerStatuses: pod.spec.initContainers?.map((init) => ({
      ...container(init),
      ready: true,
      state: exit(0),
    })),
    containerStatuses: pod.spec.containers.map((main) => ({
      ...container(main),
      ready,
      started: ready,
      state,
      ...(restarts ? { restartCount: 5, lastState: exit(1) } : {}),
    })),
  };
}
