import type { HealthStatus } from "../../model/health.js";
import { isObject } from "../../model/json.js";

export interface Metadata {
  name?: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  generation?: number;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { uid?: string }[];
}

export interface Condition {
  type?: string;
  status?: string;
  reason?: string;
  message?: string;
}

/** Any field may be absent: a manifest has no status, and the API server leaves out zeros. */
export interface KubeObject<Spec = object, Status = object> {
  apiVersion?: string;
  kind?: string;
  metadata?: Metadata;
  spec?: Partial<Spec>;
  status?: Partial<Status> & { conditions?: Condition[]; observedGeneration?: number | string };
}

export interface Finding {
  status: HealthStatus;
  message: string;
  /** A pause that ends by itself, so that the gate should wait for what follows it. */
  resumes?: boolean;
}

export const healthy = (message = ""): Finding => ({ status: "Healthy", message });
export const suspended = (message: string): Finding => ({ status: "Suspended", message });
export const progressing = (message: string): Finding => ({ status: "Progressing", message });
export const degraded = (message: string): Finding => ({ status: "Degraded", message });

export function groupOf(apiVersion = ""): string {
  return apiVersion.includes("/") ? apiVersion.slice(0, apiVersion.indexOf("/")) : "";
}

export function conditionOf(object: KubeObject, type: string): Condition | undefined {
  const conditions = object.status?.conditions;
  return Array.isArray(conditions) ? conditions.find((item) => isObject(item) && item.type === type) : undefined;
}

export function reasonOf(source: { reason?: string; message?: string } | undefined, fallback: string): string {
  return [source?.reason, source?.message].filter(Boolean).join(": ") || fallback;
}

/** A status that describes an earlier spec says nothing about this one, good or bad. */
export function stale(object: KubeObject, observed = object.status?.observedGeneration): Finding | undefined {
  const generation = object.metadata?.generation ?? 0;
  // Early Rollouts kept a hash here. One that is all digits is far above any generation.
  const behind = /^\d+$/.test(String(observed)) && Number(observed) < generation;
  return behind ? progressing(`its controller has not yet seen generation ${generation}`) : undefined;
}

/** For the kinds whose controller always writes `observedGeneration`. */
export function unobserved(object: KubeObject): Finding | undefined {
  return object.status?.observedGeneration ? stale(object) : progressing("its controller has not yet seen it");
}

export function tooFew(count: number | undefined, wanted: number, state: string): Finding | undefined {
  return (count ?? 0) < wanted ? progressing(`${count ?? 0} of ${wanted} Pods are ${state}`) : undefined;
}

export function oldPods(status: { replicas?: number; updatedReplicas?: number }): Finding | undefined {
  const old = (status.replicas ?? 0) - (status.updatedReplicas ?? 0);
  return old > 0 ? progressing(`${old} old ${old === 1 ? "Pod remains" : "Pods remain"}`) : undefined;
}
