import { z } from "zod";
import { matching, rules } from "./fields.js";

const word = "[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?";
const keyPattern = new RegExp(`^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?${word}$`);

export const labelKey = matching(keyPattern, "a Kubernetes label key");
export const labelValue = matching(new RegExp(`^(${word})?$`), "a Kubernetes label value");

// Kubernetes reserves the labels under kubernetes.io and k8s.io, and lets a kubelet set only a few of them.
const reserved = /^([^/]*\.)?(kubernetes|k8s)\.io\//;
const kubeletMaySet = /^([^/]*\.)?(node|kubelet)\.kubernetes\.io\/|^topology\.kubernetes\.io\/(region|zone)$/;

export const nodeLabels = z
  .record(labelKey, labelValue)
  .superRefine(
    rules((labels, refuse) => {
      for (const key of Object.keys(labels)) {
        if (reserved.test(key) && !kubeletMaySet.test(key)) {
          refuse([key], "is reserved by Kubernetes: a kubelet that is given it does not start");
        }
      }
    }),
  )
  .default({})
  .describe("Kubernetes labels of the node");

export const taint = z.object({
  key: labelKey,
  value: labelValue.optional(),
  effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]),
});

type Taint = z.output<typeof taint>;

/** A taint as kubectl and the kubelet write it. */
export function taintText({ key, value, effect }: Taint): string {
  return value ? `${key}=${value}:${effect}` : `${key}:${effect}`;
}
