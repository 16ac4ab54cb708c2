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

    const privateKey = this.randomKey(`${name}-gateway`, settings.keyVersion).apply(privateKeyOf);
    this.publicKey = pulumi.unsecret(privateKey.apply(publicKeyOf));
    const peers = settings.peers.map((peer) => {
      const keyed = this.withKeys(name, peer);
      const parts = pulumi.output({ keyed, gateway: { publicKey: this.publicKey, host } });
      this.peerConfigs[peer.name] = parts.apply((known) => peerConfig(settings, known.keyed, known.gateway));
      return keyed;
    });

    // The gateway uses the node's network and NET_ADMIN, which only this level allows.
    const labels = { "pod-security.kubernetes.io/enforce": "privileged" };
    const namespace = new Namespace(name, { metadata: { name: settings.namespace, labels } }, child).metadata.name;
    const config = pulumi
      .output({ privateKey, peers })
      .apply((known) => gatewayConfig(settings, known.privateKey, known.peers));
    const stringData = pulumi.secret({
      [`${interfaceName(settings)}.conf`]: config,
      "rules.nft": firewallRules(settings),
    });
    // Pulumi names the Secret, and makes a new one for new data, which restarts the gateway.
    const secret = new Secret(name, { metadata: { namespace }, stringData }, child);
    const matchLabels = { "app.kubernetes.io/name": "wireguard" };
    new Deployment(
      name,
      {
        metadata: { name: "wireguard", namespace, labels: matchLabels },
        spec: {
          replicas: 1,
          // Two pods on a node would fight over one interface.
          strategy: { type: "Recreate" },
          selector: { matchLabels },
          template: { metadata: { labels: matchLabels }, spec: podSpec(settings, this.node, secret.metadata.name) },
        },
      },
      child,
    );

    if (server && hetzner.hostnames.length > 0) {
      const spec = { endpoints: server.apply((active) => dnsRecords(hetzner.hostnames, active)) };
      const metadata = { name: "wireguard", namespace };
      new CustomResource(
        name,
        { apiVersion: "externaldns.k8s.io/v1alpha1", kind: "DNSEndpoint", metadata, spec },
        child,
      );
    }
    this.registerOutputs({ publicKey: this.publicKey, endpoint: this.endpoint });
  }

  /** Made once and kept in state, so that a key lasts until its version is raised. */
  private randomKey(name: string, version: number): pulumi.Output<string> {
    return pulumi.secret(
      new RandomBytes(name, { length: 32, keepers: { version: String(version) } }, { parent: this }).base64,
    );
  }

  private withKeys(name: string, peer: PeerSettings): pulumi.Output<KeyedPeer> {
    const { publicKey, keyVersion } = peer;
    const presharedKey = this.randomKey(`${name}-preshared-${peer.name}`, keyVersion);
    if (publicKey) return pulumi.output({ ...peer, publicKey, presharedKey });
    const privateKey = this.randomKey(`${name}-private-${peer.name}`, keyVersion).apply(privateKeyOf);
    return pulumi.output({ ...peer, privateKey, publicKey: privateKey.apply(publicKeyOf), presharedKey });
  }
}

function podSpec(
  settings: GatewaySettings,
  node: pulumi.Input<string>,
  secretName: pulumi.Input<string>,
): core.v1.PodSpec {
  const [directory, name] = ["/etc/gateway", interfaceName(settings)];
  const onNode = { matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] };
  return {
    hostNetwork: true,
    automountServiceAccountToken: false,
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [onNode] } } },
    // The node was chosen for it, and may be tainted to keep others off.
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
