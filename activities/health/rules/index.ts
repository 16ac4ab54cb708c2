import { degraded, healthy, progressing, type Finding, type KubeObject } from "../object.js";
import { pod } from "./pod.js";
import { rollout } from "./rollout.js";
import { externalSecret, legacyExternalSecret } from "./secrets.js";
import { daemonSet, deployment, job, statefulSet } from "./workloads.js";

type Exposed = KubeObject<{ type: string }, { loadBalancer: { ingress?: object[] } }>;

function hasAddress(object: Exposed): Finding {
  return object.status?.loadBalancer?.ingress?.length ? healthy() : progressing("no load balancer address yet");
}

function service(object: Exposed): Finding {
  return object.spec?.type === "LoadBalancer" ? hasAddress(object) : healthy();
}

function volumeClaim(object: KubeObject<object, { phase: string }>): Finding {
  const phase = object.status?.phase ?? "Pending";
  if (phase === "Bound") return healthy();
  if (phase === "Lost") return degraded("its volume no longer exists");
  return phase === "Pending" ? progressing("not yet bound") : { status: "Unknown", message: `unknown phase ${phase}` };
}

/** By "group/Kind". The version plays no part. */
export const builtInRules = new Map<string, (object: KubeObject) => Finding>([
  ["/PersistentVolumeClaim", volumeClaim],
  ["/Pod", pod],
  ["/Service", service],
  ["apps/DaemonSet", daemonSet],
  ["apps/Deployment", deployment],
  ["apps/StatefulSet", statefulSet],
  ["argoproj.io/Rollout", rollout],
  ["batch/Job", job],
  ["extensions/DaemonSet", daemonSet],
  ["extensions/Deployment", deployment],
  ["extensions/Ingress", hasAddress],
  ["external-secrets.io/ExternalSecret", externalSecret],
  ["kubernetes-client.io/ExternalSecret", legacyExternalSecret],
  ["networking.k8s.io/Ingress", hasAddress],
]);
