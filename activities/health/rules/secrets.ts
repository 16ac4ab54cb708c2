import {
  conditionOf,
  degraded,
  healthy,
  progressing,
  reasonOf,
  stale,
  type Finding,
  type KubeObject,
} from "../object.js";

type ExternalSecret = KubeObject<
  { refreshPolicy: string; refreshInterval: string; target: { immutable?: boolean } },
  { syncedResourceVersion: string }
>;

/** external-secrets.io, in any version. */
export function externalSecret(object: ExternalSecret): Finding {
  const ready = conditionOf(object, "Ready");
  if (ready?.status === "False") return degraded(reasonOf(ready, "the secret could not be synced"));
  if (ready?.status !== "True") return progressing("not yet synced");
  // The synced version is "<generation>-<hash>". It never catches up on a secret that is synced only once.
  const { refreshPolicy, refreshInterval = "1h", target } = object.spec ?? {};
  const neverRefreshes = refreshPolicy !== "OnChange" && !/[1-9]/.test(refreshInterval);
  const once = refreshPolicy === "CreatedOnce" || neverRefreshes || target?.immutable;
  const synced = /^(\d+)-/.exec(object.status?.syncedResourceVersion ?? "")?.[1];
  return (once || !synced ? undefined : stale(object, synced)) ?? healthy(ready.message);
}

/** kubernetes-client.io: the archived kubernetes-external-secrets. */
export function legacyExternalSecret(object: KubeObject<object, { status: string }>): Finding {
  const text = object.status?.status ?? "";
  const waiting = stale(object);
  if (waiting) return waiting;
  if (text === "SUCCESS") return healthy();
  if (text.startsWith("ERROR")) return degraded(text.replace(/^ERROR,? ?/, "") || "the secret could not be synced");
  return progressing("not yet synced");
}
