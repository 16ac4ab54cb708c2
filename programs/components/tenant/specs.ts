import type { apps, core, networking } from "@pulumi/kubernetes/types/input.js";
import type { Input } from "@pulumi/pulumi";
import type { TenantSpec } from "./schema.js";

/** A selector cannot change, so it holds no more than it must: the namespace already sets the tenant apart. */
export function selectorOf({ name }: TenantSpec): Record<string, string> {
  return { "app.kubernetes.io/name": name };
}

/** What a Deployment and a Rollout have in common. */
export function workloadSpec(
  spec: TenantSpec,
  secrets: { names: string[]; checksum: Input<string> },
): apps.v1.DeploymentSpec {
  const { requests, limits } = spec.resources ?? {};
  const container: core.v1.Container = {
    name: spec.name,
    image: spec.image,
    command: spec.command,
    args: spec.args,
    ports: [{ name: "http", containerPort: spec.port, protocol: "TCP" }],
    // Sorted, since another order would be another template and restart the Pods.
    env: Object.keys(spec.env)
      .sort()
      .map((name) => ({ name, value: spec.env[name] })),
    envFrom: secrets.names.map((name) => ({ secretRef: { name } })),
    resources: spec.resources && { requests: quantities(requests), limits: quantities(limits) },
    // Without a probe, a container that is about to crash counts as ready, and could pass the health gate.
    readinessProbe: {
      ...(spec.readinessPath
        ? { httpGet: { path: spec.readinessPath, port: "http" } }
        : { tcpSocket: { port: "http" } }),
      periodSeconds: 5,
    },
    securityContext: { allowPrivilegeEscalation: false },
  };
  if (Object.keys(spec.env).length === 0) delete container.env;
  return {
    replicas: spec.replicas,
    minReadySeconds: spec.minReadySeconds || undefined,
    selector: { matchLabels: selectorOf(spec) },
    template: {
      metadata: { labels: selectorOf(spec), annotations: { "stackyard.dev/secret-checksum": secrets.checksum } },
      spec: {
        automountServiceAccountToken: false,
        enableServiceLinks: false,
        securityContext: { seccompProfile: { type: "RuntimeDefault" } },
        imagePullSecrets: spec.imagePullSecrets?.map((name) => ({ name })),
        containers: [container],
      },
    },
  };
}

function quantities(
  amounts: Record<string, string | number | undefined> | undefined,
): Record<string, string> | undefined {
  return (
    amounts &&
    Object.fromEntries(Object.entries(amounts).flatMap(([key, value]) => (value ? [[key, String(value)]] : [])))
  );
}

export function rolloutStrategy(name: string, rollout: NonNullable<TenantSpec["rollout"]>): object {
  if (rollout.strategy === "canary") {
    // maxUnavailable 0, as a Deployment's default amounts to for a few Pods: a bad version takes no good Pod away.
    return { canary: { maxUnavailable: 0, steps: rollout.steps.length > 0 ? rollout.steps : undefined } };
  }
  return {
    blueGreen: { activeService: name, previewService: `${name}-preview`, autoPromotionEnabled: rollout.autoPromote },
  };
}

export function ingressSpec(name: string, ingress: NonNullable<TenantSpec["ingress"]>): networking.v1.IngressSpec {
  const backend = { service: { name, port: { name: "http" } } };
  return {
    ingressClassName: ingress.className,
    tls: ingress.tlsSecretName ? [{ hosts: [ingress.host], secretName: ingress.tlsSecretName }] : undefined,
    rules: [{ host: ingress.host, http: { paths: [{ path: ingress.path, pathType: "Prefix", backend }] } }],
  };
}

export function externalSecretSpec(target: string, source: NonNullable<TenantSpec["externalSecret"]>): object {
  return {
    refreshInterval: source.refreshInterval,
    secretStoreRef: { name: source.store, kind: source.storeKind },
    target: { name: target },
    data: Object.keys(source.data)
      .sort()
      .map((secretKey) => ({ secretKey, remoteRef: source.data[secretKey] })),
  };
}
