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
import * as pulumi from "@pulumi/pulumi";
import { PrivateKey } from "@pulumi/tls/privateKey.js";
import { hostKeyUserData } from "../common/cloud-init.js";
import { networkZones, nodeKey, type ClusterSettings } from "./schema.js";

export interface Machine {
  node: ClusterSettings["nodes"][number];
  name: string;
  server: Server;
  privateIp: pulumi.Output<string>;
  hostKey: pulumi.Output<string>;
}

export interface Machines {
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

/** Everything of a cluster that lives in the Hetzner project. */
export function createMachines(name: string, settings: ClusterSettings, parent: pulumi.Resource): Machines {
  const child = { parent };
  // Replacing any of these cuts the nodes off from each other.
  const kept = { parent, protect: settings.protect || undefined };
  const labels = { "stackyard-cluster": settings.name };
  const named = { name: settings.name, labels };

  const network = new Network(name, { ...named, ipRange: settings.networkCidr }, kept);
  const subnet = new NetworkSubnet(
    name,
    {
      networkId: idOf(network),
      type: "cloud",
      networkZone: networkZones[settings.location],
      ipRange: settings.subnetCidr,
    },
    kept,
  );
  // Hetzner's firewalls filter only the public interface. The nodes talk over the private one.
  const rules = [
    { protocol: "tcp", port: 22, from: settings.sshFrom },
    { protocol: "tcp", port: 6443, from: [...settings.sshFrom, ...settings.apiFrom] },
    { protocol: "icmp", port: undefined, from: ["0.0.0.0/0", "::/0"] },
    ...settings.ingress,
  ].map(({ protocol, port, from }) => ({
    direction: "in",
    protocol,
    port: port?.toString(),
    sourceIps: [...new Set(from)],
  }));
  const firewall = new Firewall(name, { ...named, rules }, child);
  const loginKey = new PrivateKey(`${name}-login`, { algorithm: "ED25519" }, child);
  const sshKey = new SshKey(name, { ...named, publicKey: loginKey.publicKeyOpenssh.apply((key) => key.trim()) }, child);
  const spread = new PlacementGroup(name, { ...named, type: "spread" }, child);

  // k0s needs one address for its controllers. It is there from the start, so that one controller can become three.
  const balancer = new LoadBalancer(name, { ...named, loadBalancerType: "lb11", location: settings.location }, kept);
  const loadBalancerId = idOf(balancer);
  const attached = new LoadBalancerNetwork(
    name,
    { loadBalancerId, subnetId: subnet.id, enablePublicInterface: false },
    kept,
  );
  // No firewall covers a load balancer, so it gets no service while it still has a public interface.
  const closed = { parent, dependsOn: attached };
  const ready: pulumi.Resource[] = controlPlanePorts.map((port) => {
    const service = { loadBalancerId: balancer.id, protocol: "tcp", listenPort: port, destinationPort: port };
    return new LoadBalancerService(`${name}-${port}`, service, closed);
  });

  const machines = settings.nodes.map((node): Machine => {
    const id = `${name}-${nodeKey(node)}`;
    const serverName = `${settings.name}-${nodeKey(node)}`;
    const guarded = settings.protect && !node.remove;
    const own = { parent, protect: guarded || undefined };
    const hostKey = new PrivateKey(id, { algorithm: "ED25519" }, child);
    const server = new Server(
      id,
      {
        name: serverName,
        serverType: node.serverType,
        location: node.location ?? settings.location,
        image: node.image,
        sshKeys: [sshKey.id],
        userData: hostKeyUserData(hostKey),
        firewallIds: [idOf(firewall)],
        // Another stack, such as a WireGuard gateway, may add a firewall of its own.
        ignoreRemoteFirewallIds: true,
        placementGroupId: node.role === "worker" ? undefined : idOf(spread),
        deleteProtection: guarded,
        rebuildProtection: guarded,
        labels: { ...node.labels, ...labels },
      },
      { ...own, deleteBeforeReplace: true, additionalSecretOutputs: ["userData"] },
    );
    const link = new ServerNetwork(id, { serverId: idOf(server), subnetId: subnet.id }, own);
    if (node.role !== "worker" && !node.remove) {
      const target = { loadBalancerId, type: "server", serverId: idOf(server), usePrivateIp: true };
      ready.push(new LoadBalancerTarget(id, target, { ...own, dependsOn: [attached, link] }));
    }
    return { node, name: serverName, server, privateIp: link.ip, hostKey: hostKey.publicKeyOpenssh };
  });
  return { network, machines, privateKey: pulumi.secret(loginKey.privateKeyOpenssh), controlPlane: attached.ip, ready };
}
