import type { ClusterReader } from "../../programs/components/clusters/reader.js";
import { groupOf, stale, type KubeObject } from "./object.js";
import { faultOf, pod, type Fault, type Pod } from "./rules/pod.js";

interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

type Workload = KubeObject<
  { selector: Selector },
  { currentPodHash: string; updateRevision: string; selector: string }
>;

export interface PodReason {
  message: string;
  fault?: Fault;
}

/** The reason that a workload's worst Pod gives for not being ready. */
export async function podReason(cluster: ClusterReader, workload: Workload): Promise<PodReason | undefined> {
  const reasons = (await newPods(cluster, workload))
    .filter((item) => !item.metadata?.deletionTimestamp && pod(item).status !== "Healthy")
    .map((item) => ({
      message: `Pod ${item.metadata?.name}: ${pod(item).message}`,
      // A Pod that was evicted stays on the list, and its controller makes another.
      fault: item.status?.phase === "Failed" ? undefined : faultOf(item),
    }));
  return reasons.sort((a, b) => (b.fault?.restarts ?? -1) - (a.fault?.restarts ?? -1))[0];
}

/** Only the present revision's Pods: the broken ones that an update is replacing must not fail that update. */
async function newPods(cluster: ClusterReader, workload: Workload): Promise<Pod[]> {
  const { metadata, spec, status } = workload;
  const owned = async (apiVersion: string, kind: string, owner: KubeObject, extra?: string): Promise<Pod[]> => {
    const selector = [selectorText(spec?.selector) || status?.selector, extra].filter(Boolean).join(",");
    const items = await cluster.list<Pod>({ apiVersion, kind, namespace: metadata?.namespace }, selector);
    return items.filter((item) => item.metadata?.ownerReferences?.some(({ uid }) => uid === owner.metadata?.uid));
  };
  if (!status || stale(workload)) return [];

  switch (`${groupOf(workload.apiVersion)}/${workload.kind}`) {
    case "apps/Deployment": {
      const revision = (set: KubeObject): number =>
        Number(set.metadata?.annotations?.["deployment.kubernetes.io/revision"] ?? 0);
      const [newest] = (await owned("apps/v1", "ReplicaSet", workload)).sort((a, b) => revision(b) - revision(a));
      return newest ? owned("v1", "Pod", newest) : [];
    }
    case "argoproj.io/Rollout": {
      if (!status.currentPodHash) return [];
      const hash = `rollouts-pod-template-hash=${status.currentPodHash}`;
      const [current] = await owned("apps/v1", "ReplicaSet", workload, hash);
      return current ? owned("v1", "Pod", current, hash) : [];
    }
    case "apps/StatefulSet":
      return status.updateRevision
        ? owned("v1", "Pod", workload, `controller-revision-hash=${status.updateRevision}`)
        : [];
    case "apps/DaemonSet": {
      const generation = metadata?.annotations?.["deprecated.daemonset.template.generation"];
      return generation ? owned("v1", "Pod", workload, `pod-template-generation=${generation}`) : [];
    }
    case "batch/Job":
      return owned("v1", "Pod", workload);
    default:
      return [];
  }
}

function selectorText(selector: Selector | undefined): string {
  const labels = Object.entries(selector?.matchLabels ?? {}).map(([key, value]) => `${key}=${value}`);
  const expressions = (selector?.matchExpressions ?? []).map(({ key, operator, values = [] }) => {
    if (operator === "Exists") return key;
    return operator === "DoesNotExist" ? `!${key}` : `${key} ${operator.toLowerCase()} (${values.join(",")})`;
  });
  return [...labels, ...expressions].join(",");
}
