import { messageOf } from "../../model/errors.js";
import type { HealthRule } from "../../model/health.js";
import type { ClusterReader } from "../../programs/components/clusters/reader.js";
import { assess } from "./assess.js";
import { degraded, healthy, type Finding, type KubeObject } from "./object.js";
import { podReason } from "./pods.js";
import { faultOf, type Fault, type Pod } from "./rules/pod.js";
import { skipAnnotation, type Target } from "./targets.js";

/** How long trouble must last before it fails the gate. Much of it passes as the other objects come up. */
export interface Patience {
  /** For a Degraded object: its controller may not have reacted to the update yet. */
  degradedMs: number;
  /** For what often mends itself: a Secret not yet synced, a registry's bad moment, a role not yet in force. */
  stuckMs: number;
}

export const defaultPatience: Patience = { degradedMs: 5_000, stuckMs: 60_000 };

/** The kubelet gets here about half a minute after a first crash. A service that waits on another may need one or two. */
const crashLoopRestarts = 3;

export interface Observation extends Finding {
  /** Set when the gate should fail if this lasts. */
  trouble?: keyof Patience;
}

/** Reads one object, and its Pods when it is a workload that is not Healthy. */
export async function observe(
  target: Target,
  cluster: ClusterReader,
  rules: HealthRule[],
  previous: Observation | undefined,
): Promise<Observation> {
  let object: KubeObject | undefined;
  try {
    object = await cluster.get<KubeObject>(target);
  } catch (error) {
    const refused = [401, 403].includes((error as { statusCode?: number }).statusCode ?? 0);
    return {
      status: "Unknown",
      message: `cannot be read: ${messageOf(error)}`,
      trouble: refused ? "stuckMs" : undefined,
    };
  }
  if (!object) {
    // ttlSecondsAfterFinished removes a failed Job too, so only one that was seen to complete counts.
    const completed =
      target.kind === "Job" && [previous, assess(target.recorded)].some((seen) => seen?.status === "Healthy");
    if (completed) return healthy("the Job completed, and was removed");
    return { status: "Missing", message: "it is not in the cluster", trouble: "stuckMs" };
  }

  if (object.metadata?.annotations?.[skipAnnotation] === "true") return healthy(`skipped by ${skipAnnotation}`);
  const finding = assess(object, rules) ?? healthy();
  if (finding.status === "Healthy") return finding;
  if (target.apiVersion === "v1" && target.kind === "Pod") return barePod(object, finding);

  // The Pods only add detail, so a role that may not list them still gets the workload's own status.
  const reason = await podReason(cluster, object).catch(() => undefined);
  const message = reason ? `${reason.message}; ${finding.message}` : finding.message;
  if (finding.status === "Degraded") return { ...degraded(message), trouble: "degradedMs" };
  // A Job's own backoffLimit says how often its Pods may fail.
  const trouble = target.kind === "Job" && reason?.fault?.type === "crash" ? undefined : troubleOf(reason?.fault);
  return trouble ? { ...degraded(message), trouble } : { ...finding, message };
}

function barePod(object: Pod, finding: Finding): Observation {
  if (finding.status !== "Degraded") return finding;
  const fault = faultOf(object);
  return { ...finding, trouble: object.status?.phase === "Failed" || !fault ? "degradedMs" : troubleOf(fault) };
}

function troubleOf(fault: Fault | undefined): Observation["trouble"] {
  if (fault?.type === "start") return "stuckMs";
  if (!fault || fault.restarts < crashLoopRestarts) return undefined;
  // One that is running again may be on its way up after all.
  return fault.down ? "degradedMs" : undefined;
}
