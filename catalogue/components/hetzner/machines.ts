import { Firewall } from "@pulumi/hcloud/firewall.js";
import { LoadBalancer } from "@pulumi/hcloud/loadBalancer.js";
import { LoadBalancerNetwork } from "@pulumi/hcloud/loadBalancerNetwork.js";
import { LoadBalancerService } from "@pulumi/hcloud/loadBalancerService.js";
import { LoadBalancerTarget } from "@pulumi/hcloud/loadBalancerTarget.js";
import { Network } from "@pulumi/hcloud/network.js";
import { NetworkSubnet } from "@pulumi/hcloud/networkSubnet.js";
import { PlacementGroup } from "@pulumi/hcloud/placementGroup.js";
import { Server } from "@pulumi/hcloud/server.js";
import { ServerNetwork } from "@pulumi/hcloud/serverNetwork.js";
import { SshKey } from "@pulumi/hcloud/sshKey.js";
import type { FirewallRule } from "@pulumi/hcloud/types/input.js";
import * as pulumi from "@pulumi/pulumi";
import { PrivateKey } from "@pulumi/tls/privateKey.js";
import { hostKeyUserData } from "../common/cloud-init.js";
import { protectedChild } from "../common/protection.js";
import { clusterLabel } from "./labels.js";
import { networkZones, nodeKey, type ClusterSettings } from "./schema.js";

interface Machine {
  node: ClusterSettings["nodes"][number];
  name: string;
  server: Server;
  privateIp: pulumi.Output<string>;
  hostKey: pulumi.Output<string>;
  /** Set for a controller, which is a target of the load balancer. */
  balancerTarget?: LoadBalancerTarget;
}

interface Machines {
  network: Network;
  machines: Machine[];
  privateKey: pulumi.Output<string>;
  /** The private address at which every node reaches the controllers. */
  controlPlane: pulumi.Output<string>;
  /** What must exist before k0s is installed. */
  ready: pulumi.Resource[];
}

/** The Kubernetes API, konnectivity, and the API by which a controller joins. */
const controlPlanePorts = [6443, 8132, 9443];

function idOf(resource: pulumi.CustomResource): pulumi.Output<number> {
  return resource.id.apply(Number);
}

/** What the servers of a cluster have in common. */
interface Shared {
  subnet: NetworkSubnet;
  firewall: Firewall;
  sshKey: SshKey;
  /** Keeps the controllers on different physical hosts. */
  placementGroup: PlacementGroup;
  balancer: LoadBalancer;
  balancerLink: LoadBalancerNetwork;
}

/** Declares all of a cluster that is in the Hetzner project: its network, firewall, load balancer and servers. */
export function createMachines(name: string, settings: ClusterSettings, parent: pulumi.Resource): Machines {
  const child = { parent };
  // Replacing the network or the load balancer would cut the nodes off from each other.
  const protection = protectedChild(parent, settings.protect);
  const named = { name: settings.name, labels: { [clusterLabel]: settings.name } };

  const network = new Network(name, { ...named, ipRange: settings.networkCidr }, protection);
  const subnet = new NetworkSubnet(
    name,
    {
      networkId: idOf(network),
      type: "cloud",
      networkZone: networkZones[settings.location],
      ipRange: settings.subnetCidr,
    },
    protection,
  );
  const firewall = new Firewall(name, { ...named, rules: firewallRules(settings) }, child);
  const loginKey = new PrivateKey(`${name}-login`, { algorithm: "ED25519" }, child);
  const sshKey = new SshKey(name, { ...named, publicKey: loginKey.publicKeyOpenssh.apply((key) => key.trim()) }, child);
  const placementGroup = new PlacementGroup(name, { ...named, type: "spread" }, child);

  // k0s needs one address for all its controllers. Even a single controller gets one, so that more can be added later.
  const balancer = new LoadBalancer(
    name,
    { ...named, loadBalancerType: "lb11", location: settings.location },
    protection,
  );
  const balancerLink = new LoadBalancerNetwork(
    name,
    { loadBalancerId: idOf(balancer), subnetId: subnet.id, enablePublicInterface: false },
    protection,
  );
  const services = controlPlanePorts.map((port) => {
    const service = { loadBalancerId: balancer.id, protocol: "tcp", listenPort: port, destinationPort: port };
    // Firewalls do not cover a load balancer, so it gets no service until its public interface is off.
    return new LoadBalancerService(`${name}-${port}`, service, { parent, dependsOn: balancerLink });
  });

  const shared = { subnet, firewall, sshKey, placementGroup, balancer, balancerLink };
  const machines = settings.nodes.map((node) => createMachine(name, node, settings, shared, parent));
  return {
    network,
    machines,
    privateKey: pulumi.secret(loginKey.privateKeyOpenssh),
    controlPlane: balancerLink.ip,
    ready: [...services, ...machines.flatMap(({ balancerTarget }) => balancerTarget ?? [])],
  };
}

/** Hetzner's firewalls filter only the public interface. The nodes talk over the private one, and need no rule. */
function firewallRules({ sshFrom, apiFrom, ingress }: ClusterSettings): FirewallRule[] {
  const openings = [
    { protocol: "tcp", port: 22, from: sshFrom },
    { protocol: "tcp", port: 6443, from: [...sshFrom, ...apiFrom] },
    { protocol: "icmp", port: undefined, from: ["0.0.0.0/0", "::/0"] },
    ...ingress,
  ];
  return openings.map(({ protocol, port, from }) => ({
    direction: "in",
    protocol,
    port: port?.toString(),
    sourceIps: [...new Set(from)],
  }));
}

function createMachine(
  prefix: string,
  node: Machine["node"],
  settings: ClusterSettings,
  shared: Shared,
  parent: pulumi.Resource,
): Machine {
  const name = `${prefix}-${nodeKey(node)}`;
  const serverName = `${settings.name}-${nodeKey(node)}`;
  const isController = node.role !== "worker";
  // A node that is being removed loses its protection, so that the next `up` can delete it.
  const protect = settings.protect && !node.remove;
  const protection = protectedChild(parent, protect);

  const hostKey = new PrivateKey(name, { algorithm: "ED25519" }, { parent });
  const server = new Server(
    name,
    {
      name: serverName,
      serverType: node.serverType,
      location: node.location ?? settings.location,
      image: node.image,
      sshKeys: [shared.sshKey.id],
      userData: hostKeyUserData(hostKey),
      firewallIds: [idOf(shared.firewall)],
      // Another stack, such as a WireGuard gateway, may add a firewall of its own.
      ignoreRemoteFirewallIds: true,
      placementGroupId: isController ? idOf(shared.placementGroup) : undefined,
      deleteProtection: protect,
      rebuildProtection: protect,
      labels: { ...node.labels, [clusterLabel]: settings.name },
    },
    { ...protection, deleteBeforeReplace: true, additionalSecretOutputs: ["userData"] },
  );
  const link = new ServerNetwork(name, { serverId: idOf(server), subnetId: shared.subnet.id }, protection);

  const machine: Machine = { node, name: serverName, server, privateIp: link.ip, hostKey: hostKey.publicKeyOpenssh };
  if (isController && !node.remove) {
    machine.balancerTarget = new LoadBalancerTarget(
      name,
      { loadBalancerId: idOf(shared.balancer), type: "server", serverId: idOf(server), usePrivateIp: true },
      { ...protection, dependsOn: [shared.balancerLink, link] },
    );
  }
  return machine;
}
