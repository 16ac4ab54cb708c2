import { CustomResource } from "@pulumi/kubernetes/apiextensions/customResource.js";
import { Deployment } from "@pulumi/kubernetes/apps/v1/deployment.js";
import { Namespace } from "@pulumi/kubernetes/core/v1/namespace.js";
import { Secret } from "@pulumi/kubernetes/core/v1/secret.js";
import type { core } from "@pulumi/kubernetes/types/input.js";
import * as pulumi from "@pulumi/pulumi";
import { RandomBytes } from "@pulumi/random/randomBytes.js";
import type { z } from "zod";
import { checked, hostPort } from "../common/fields.js";
import { escapeDollars } from "../common/shell.js";
import { firewallRules, gatewayConfig, gatewayScript, interfaceName, peerConfig, type KeyedPeer } from "./config.js";
import { connectHetzner, dnsRecords, publicAddress } from "./hetzner.js";
import { privateKeyOf, publicKeyOf } from "./keys.js";
import { wireGuardGatewaySchema, type GatewaySettings, type PeerSettings } from "./schema.js";

export type WireGuardGatewayArgs = z.input<typeof wireGuardGatewaySchema>;

/** A WireGuard gateway on one node of a cluster. Give it the cluster's provider. */
export class WireGuardGateway extends pulumi.ComponentResource {
  readonly publicKey: pulumi.Output<string>;
  /** host:port */
  readonly endpoint: pulumi.Output<string>;
  readonly node: pulumi.Output<string>;
  /** Each peer's config file, by name. Each is secret. */
  readonly peerConfigs: Record<string, pulumi.Output<string>> = {};

  constructor(name: string, args: WireGuardGatewayArgs, options: pulumi.ComponentResourceOptions) {
    const settings = checked(`WireGuardGateway "${name}"`, wireGuardGatewaySchema, args);
    super("stackyard:wireguard:Gateway", name, {}, options);
    const child = { parent: this };
    const { hetzner } = settings;
    const server = hetzner && connectHetzner(name, settings, hetzner, this);
    // Without Hetzner, the schema has required both `node` and `endpoint`.
    this.node = pulumi.output(server?.name ?? settings.node ?? "");
    const host = pulumi.output(settings.endpoint ?? hetzner?.hostnames[0] ?? server?.apply(publicAddress) ?? "");
    this.endpoint = host.apply((address) => hostPort(address, settings.port));

    const privateKey = randomKey(`${name}-gateway`, settings.keyVersion, this).apply(privateKeyOf);
    this.publicKey = pulumi.unsecret(privateKey.apply(publicKeyOf));
    const gateway = { publicKey: this.publicKey, host };
    const peers: pulumi.Output<KeyedPeer>[] = [];
    for (const peer of settings.peers) {
      const keyed = withKeys(name, peer, this);
      peers.push(keyed);
      this.peerConfigs[peer.name] = pulumi
        .output({ keyed, gateway })
        .apply((known) => peerConfig(settings, known.keyed, known.gateway));
    }

    // The gateway uses the node's network and NET_ADMIN, which only this Pod Security level allows.
    const labels = { "pod-security.kubernetes.io/enforce": "privileged" };
    const namespace = new Namespace(name, { metadata: { name: settings.namespace, labels } }, child).metadata.name;
    const config = pulumi
      .output({ privateKey, peers })
      .apply((known) => gatewayConfig(settings, known.privateKey, known.peers));
    createWorkload(name, settings, { namespace, node: this.node, config }, this);

    if (server && hetzner.hostnames.length > 0) {
      const spec = { endpoints: server.apply((active) => dnsRecords(hetzner.hostnames, active)) };
      const kind = { apiVersion: "externaldns.k8s.io/v1alpha1", kind: "DNSEndpoint" };
      new CustomResource(name, { ...kind, metadata: { name: "wireguard", namespace }, spec }, child);
    }
    this.registerOutputs({ publicKey: this.publicKey, endpoint: this.endpoint });
  }
}

/** 32 random bytes, in base64. They are kept in the state, so they stay the same until `version` is raised. */
function randomKey(name: string, version: number, parent: pulumi.Resource): pulumi.Output<string> {
  const bytes = new RandomBytes(name, { length: 32, keepers: { version: String(version) } }, { parent });
  return pulumi.secret(bytes.base64);
}

/** Gives a peer its preshared key, and a key pair unless it brought its own public key. */
function withKeys(name: string, peer: PeerSettings, parent: pulumi.Resource): pulumi.Output<KeyedPeer> {
  const { publicKey, keyVersion } = peer;
  const presharedKey = randomKey(`${name}-preshared-${peer.name}`, keyVersion, parent);
  if (publicKey) return pulumi.output({ ...peer, publicKey, presharedKey });
  const privateKey = randomKey(`${name}-private-${peer.name}`, keyVersion, parent).apply(privateKeyOf);
  return pulumi.output({ ...peer, privateKey, publicKey: privateKey.apply(publicKeyOf), presharedKey });
}

/** The Secret with the gateway's config, and the Deployment that runs it. */
function createWorkload(
  name: string,
  settings: GatewaySettings,
  { namespace, node, config }: Record<"namespace" | "node" | "config", pulumi.Output<string>>,
  parent: pulumi.Resource,
): void {
  const stringData = pulumi.secret({
    [`${interfaceName(settings)}.conf`]: config,
    "rules.nft": firewallRules(settings),
  });
  // The Secret has no fixed name. Pulumi makes a new one whenever the data changes, and that restarts the gateway.
  const secret = new Secret(name, { metadata: { namespace }, stringData }, { parent });
  const labels = { "app.kubernetes.io/name": "wireguard" };
  new Deployment(
    name,
    {
      metadata: { name: "wireguard", namespace, labels },
      spec: {
        replicas: 1,
        // Two pods on one node would both manage the same interface.
        strategy: { type: "Recreate" },
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: podSpec(settings, node, secret.metadata.name) },
      },
    },
    { parent },
  );
}

function podSpec(
  settings: GatewaySettings,
  node: pulumi.Input<string>,
  secretName: pulumi.Input<string>,
): core.v1.PodSpec {
  const directory = "/etc/gateway";
  const name = interfaceName(settings);
  const onNode = { matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] };
  return {
    hostNetwork: true,
    automountServiceAccountToken: false,
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [onNode] } } },
    // The gateway's node may be tainted to keep other pods off it.
    tolerations: [{ operator: "Exists", effect: "NoSchedule" }],
    containers: [
      {
        name: "wireguard",
        image: settings.image,
        command: ["sh", "-c", escapeDollars(gatewayScript), "gateway", directory, name],
        ports: [{ name: "wireguard", protocol: "UDP", containerPort: settings.port, hostPort: settings.port }],
        readinessProbe: { exec: { command: ["wg", "show", name, "listen-port"] }, periodSeconds: 5 },
        resources: { requests: { cpu: "10m", memory: "16Mi" }, limits: { memory: "64Mi" } },
        securityContext: {
          runAsUser: 0,
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ["ALL"], add: ["NET_ADMIN"] },
          seccompProfile: { type: "RuntimeDefault" },
        },
        volumeMounts: [{ name: "config", mountPath: directory, readOnly: true }],
      },
    ],
    volumes: [{ name: "config", secret: { secretName, defaultMode: 0o400 } }],
  };
}
