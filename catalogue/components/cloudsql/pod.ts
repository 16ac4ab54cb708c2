import type { core } from "@pulumi/kubernetes/types/input.js";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { checked } from "../common/fields.js";
import { escapeDollars } from "../common/shell.js";
import { healthPort, proxySchema } from "./schema.js";
import { mainScript, proxyScript } from "./tombstone.js";

export interface ProxyOptions extends z.input<typeof proxySchema> {
  /** project:region:instance */
  connectionName: pulumi.Input<string>;
  privateIp?: boolean;
  iamLogin?: boolean;
  /** A Secret with a service account's key as credentials.json. With none, the proxy uses Workload Identity. */
  keySecret?: pulumi.Input<string>;
}

/** The parts of a pod's spec that the proxy decides. */
export interface PodParts {
  initContainers: core.v1.Container[];
  containers: core.v1.Container[];
  volumes: core.v1.Volume[];
}

const binary = "/cloud-sql-proxy";
const keyMount = { name: "cloud-sql-key", mountPath: "/var/run/secrets/cloud-sql", readOnly: true };
const tombstoneMount = { name: "tombstone", mountPath: "/tombstone" };

export const unprivileged = { runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };
/** The limits of the containers that are added to the user's own. */
const helperLimits = {
  securityContext: { ...unprivileged, runAsUser: 65532, readOnlyRootFilesystem: true },
  resources: { requests: { cpu: "50m", memory: "64Mi" }, limits: { memory: "512Mi" } },
};

function settingsOf(options: ProxyOptions): z.output<typeof proxySchema> {
  return checked("The Cloud SQL proxy", proxySchema, options);
}

function proxyContainer(options: ProxyOptions): core.v1.Container {
  const { image, port } = settingsOf(options);
  const probe = (path: string): core.v1.HTTPGetAction => ({ path, port: healthPort });
  const flags = [
    `--port=${port}`,
    "--structured-logs",
    // The proxy's probes do not test the database. With this flag, it counts as started only once it has connected.
    "--run-connection-test",
    "--health-check",
    "--http-address=0.0.0.0",
    `--http-port=${healthPort}`,
    "--exit-zero-on-sigterm",
  ];
  if (options.privateIp) flags.push("--private-ip");
  if (options.iamLogin) flags.push("--auto-iam-authn");
  if (options.keySecret) flags.push(`--credentials-file=${keyMount.mountPath}/credentials.json`);
  return {
    name: "cloud-sql-proxy",
    image,
    args: [...flags, options.connectionName],
    startupProbe: { httpGet: probe("/startup"), periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 120 },
    livenessProbe: { httpGet: probe("/liveness"), periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 5 },
    volumeMounts: options.keySecret ? [keyMount] : [],
    ...helperLimits,
  };
}

function keyVolumes({ keySecret }: ProxyOptions): core.v1.Volume[] {
  return keySecret ? [{ name: keyMount.name, secret: { secretName: keySecret } }] : [];
}

/** A pod that keeps running, such as a Deployment's. `main` starts only once the proxy listens. */
export function withProxy(main: core.v1.Container, options: ProxyOptions): PodParts {
  const proxy = proxyContainer(options);
  const volumes = keyVolumes(options);
  if (settingsOf(options).sidecar === "native") {
    return { initContainers: [{ ...proxy, restartPolicy: "Always" }], containers: [main], volumes };
  }
  // The kubelet starts the containers in order, and waits for this hook before it starts the next one.
  const postStart = { exec: { command: [binary, "wait", `--http-port=${healthPort}`, "--max=120s"] } };
  // Both containers get SIGTERM at once. The proxy waits, so that the application can finish its requests.
  const env = [
    { name: "CSQL_PROXY_MIN_SIGTERM_DELAY", value: "10s" },
    { name: "CSQL_PROXY_MAX_SIGTERM_DELAY", value: "15s" },
  ];
  return { initContainers: [], containers: [{ ...proxy, env, lifecycle: { postStart } }, main], volumes };
}

/** A Job's pod, which ends with `main`'s result. Each try is a new pod, since a restart would find the proxy gone. */
export function jobWithProxy(
  main: Omit<core.v1.Container, "command"> & { command: string[] },
  options: ProxyOptions,
): PodParts & { restartPolicy: "Never" } {
  const { sidecar, shellImage } = settingsOf(options);
  if (sidecar === "native") return { ...withProxy(main, options), restartPolicy: "Never" };

  // An init container copies a shell into a shared volume, and both containers run under a script from tombstone.ts.
  const shell = `${tombstoneMount.mountPath}/busybox`;
  const wrap = (container: core.v1.Container, script: string, command: string[]): core.v1.Container => ({
    ...container,
    command: [shell, "sh", "-c", escapeDollars(script), "tombstone", tombstoneMount.mountPath, ...command],
    volumeMounts: pulumi.output(container.volumeMounts).apply((mounts) => [...(mounts ?? []), tombstoneMount]),
  });
  const copyShell = { name: "tombstone", image: shellImage, command: ["cp", "/bin/busybox", shell] };
  return {
    restartPolicy: "Never",
    initContainers: [{ ...copyShell, volumeMounts: [tombstoneMount], ...helperLimits }],
    containers: [wrap(main, mainScript, main.command), wrap(proxyContainer(options), proxyScript, [binary])],
    volumes: [...keyVolumes(options), { name: tombstoneMount.name, emptyDir: {} }],
  };
}
