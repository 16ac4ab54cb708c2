import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { mergePatch, type JsonObject } from "../../../model/json.js";
import { providerFromKubeconfig } from "../clusters/connect.js";
import { checked } from "../common/fields.js";
import { K0sCluster } from "../k0s/cluster.js";
import type { Role } from "../k0s/schema.js";
import { HetznerAddons } from "./addons.js";
import { createMachines } from "./machines.js";
import { hetznerClusterSchema, type ClusterSettings } from "./schema.js";

export interface HetznerClusterArgs extends z.input<typeof hetznerClusterSchema> {
  /** The API token for the add-ons inside the cluster. The hcloud provider is configured separately. */
  token: pulumi.Input<string>;
}

export interface HetznerNode {
  id: pulumi.Output<number>;
  name: string;
  role: Role;
  labels: Record<string, string>;
  publicIpv4: pulumi.Output<string>;
  publicIpv6: pulumi.Output<string>;
  privateIpv4: pulumi.Output<string>;
  hostKey: pulumi.Output<string>;
}

/** Servers on a private network, k0s on them, and Hetzner's add-ons. */
export class HetznerCluster extends pulumi.ComponentResource {
  readonly kubeconfig: pulumi.Output<string>;
  /** Logs in to every server as root. */
  readonly privateKey: pulumi.Output<string>;
  readonly networkId: pulumi.Output<number>;
  readonly nodes: HetznerNode[];

  constructor(name: string, args: HetznerClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const settings = checked(`HetznerCluster "${name}"`, hetznerClusterSchema, args);
    super("stackyard:hetzner:Cluster", name, {}, options);
    const { version, drain, kubeletDir, revision, protect, podCidr } = settings;
    const { network, machines, privateKey, controlPlane, ready } = createMachines(name, settings, this);
    const staying = machines.filter(({ node }) => !node.remove);
    const firstController = staying.find(({ node }) => node.role !== "worker");

    const k0s = new K0sCluster(
      name,
      {
        name: settings.name,
        version,
        drain,
        kubeletDir,
        revision,
        protect,
        privateKey,
        hosts: machines.map(({ node, name: hostname, server, privateIp, hostKey }) => ({
          ...node,
          id: server.id,
          host: server.ipv4Address,
          hostKey,
          hostname,
          privateAddress: privateIp,
        })),
        config: controlPlane.apply((address) => k0sConfig(settings, address)),
        apiAddress: settings.apiAddress ?? firstController?.server.ipv4Address,
        externalCloudProvider: true,
        // A destroy deletes the servers anyway, and a server that is down would make the reset fail.
        resetOnDestroy: false,
      },
      { parent: this, dependsOn: ready },
    );

    const provider = providerFromKubeconfig(
      name,
      { kubeconfig: k0s.kubeconfig, clusterIdentifier: name },
      { parent: this },
    );
    // The add-ons are protected too. A destroy starts with them, and would break the cluster before it reached a server.
    new HetznerAddons(
      name,
      { ...settings.addons, token: args.token, network: network.id, podCidr, kubeletDir, protect },
      { parent: this, providers: [provider] },
    );

    this.kubeconfig = k0s.kubeconfig;
    this.privateKey = privateKey;
    this.networkId = network.id.apply(Number);
    this.nodes = staying.map(({ node, name, server, privateIp, hostKey }) => ({
      id: server.id.apply(Number),
      name,
      role: node.role,
      labels: node.labels,
      hostKey,
      publicIpv4: server.ipv4Address,
      publicIpv6: server.ipv6Address,
      privateIpv4: privateIp,
    }));
    this.registerOutputs({ kubeconfig: this.kubeconfig, networkId: this.networkId });
  }
}

function k0sConfig(
  { config = {}, podCidr, serviceCidr, subnetCidr }: ClusterSettings,
  controlPlane: string,
): JsonObject {
  // Hetzner's network routes only addresses that it knows, so pods need an overlay. Its MTU is 1450, less 50 for VXLAN.
  const calico = { mode: "vxlan", mtu: 1400, ipAutodetectionMethod: `cidr=${subnetCidr}` };
  const network = { provider: "calico", calico, podCIDR: podCidr, serviceCIDR: serviceCidr };
  return mergePatch({ spec: { api: { externalAddress: controlPlane }, network } }, config);
}
