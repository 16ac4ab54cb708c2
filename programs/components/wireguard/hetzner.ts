import { Firewall } from "@pulumi/hcloud/firewall.js";
import { getFirewallsOutput } from "@pulumi/hcloud/getFirewalls.js";
import { getNetworkOutput } from "@pulumi/hcloud/getNetwork.js";
import { getServersOutput } from "@pulumi/hcloud/getServers.js";
import { NetworkRoute } from "@pulumi/hcloud/networkRoute.js";
import type { GetServersServer } from "@pulumi/hcloud/types/output.js";
import * as pulumi from "@pulumi/pulumi";
import { StackyardError } from "../../../model/errors.js";
import { contains, isAddress, isIpv4 } from "../common/cidr.js";
import { allowedIps, type GatewaySettings } from "./schema.js";

type Hetzner = NonNullable<GatewaySettings["hetzner"]>;

export interface GatewayServer extends GetServersServer {
  privateIp: string;
}

/** Marks the firewalls that open only a WireGuard port. */
const firewallLabel = "stackyard-wireguard";

function refuse(message: string): never {
  throw new StackyardError("invalid_inputs", message);
}

function selectorOf({ gatewayLabel }: Hetzner): string {
  return `${gatewayLabel.key}=${gatewayLabel.value}`;
}

/** The labelled servers in the network, oldest first, whatever order Hetzner lists them in. */
function gatewaysAmong(servers: GetServersServer[], hetzner: Hetzner): GatewayServer[] {
  const gateways = servers.flatMap((server) => {
    const privateIp = server.networks?.find(({ networkId }) => networkId === hetzner.networkId)?.ip;
    return privateIp ? [{ ...server, privateIp }] : [];
  });
  if (gateways.length === 0) {
    refuse(`hetzner.gatewayLabel: no server in network ${hetzner.networkId} has the label ${selectorOf(hetzner)}`);
  }
  for (const { name, privateIp } of gateways) {
    if (hetzner.subnets.some((subnet) => contains(subnet, privateIp))) continue;
    refuse(`hetzner.subnets: none holds ${privateIp}, the address of ${name}`);
  }
  return gateways.sort((a, b) => a.id - b.id);
}

function activeAmong(gateways: GatewayServer[], { node }: GatewaySettings): GatewayServer {
  const active = gateways.find(({ name, status }) => (node ? name === node : status === "running"));
  const names = gateways.map(({ name }) => name).join(", ");
  return (
    active ?? refuse(node ? `node: ${node} is not a gateway; those are ${names}` : `No gateway is running: ${names}`)
  );
}

/**
 * Opens the port and routes the peers' ranges. A route has one next hop, so one gateway is active, and the workload,
 * the routes and the DNS records all follow the server that this returns.
 */
export function connectHetzner(
  name: string,
  settings: GatewaySettings,
  hetzner: Hetzner,
  parent: pulumi.Resource,
): pulumi.Output<GatewayServer> {
  const child = { parent };
  const { networkId, networkCidr } = hetzner;
  const found = pulumi.output({
    network: getNetworkOutput({ id: networkId }, child),
    labelled: getServersOutput({ withSelector: selectorOf(hetzner) }, child),
  });
  const gateways = found.apply(({ network, labelled }) => {
    if (network.ipRange !== networkCidr)
      refuse(`hetzner.networkCidr: network ${networkId} has the range ${network.ipRange}`);
    return gatewaysAmong(labelled.servers, hetzner);
  });
  const active = gateways.apply((list) => activeAmong(list, settings));

  // A server with no firewall takes all traffic already. Given only this one, it would lose SSH and everything else.
  const narrow = getFirewallsOutput({ withSelector: firewallLabel }, child).firewalls;
  const applyTos = pulumi.all([gateways, narrow]).apply(([list, firewalls]) => {
    const filtered = list.filter(({ firewallIds }) =>
      firewallIds.some((id) => !firewalls.some((own) => own.id === id)),
    );
    return filtered.map(({ id }) => ({ server: id }));
  });
  const rule = { direction: "in", protocol: "udp", port: String(settings.port), sourceIps: ["0.0.0.0/0", "::/0"] };
  new Firewall(name, { rules: [rule], applyTos, labels: { [firewallLabel]: String(settings.port) } }, child);

  for (const destination of settings.peers.flatMap(allowedIps).filter(isIpv4)) {
    // Hetzner refuses a second route to one destination, so a move to another gateway removes the old one first.
    const route = { networkId, destination, gateway: active.privateIp };
    new NetworkRoute(`${name}-${destination}`, route, { parent, deleteBeforeReplace: true });
  }
  return active;
}

/** For a DNSEndpoint: an A and an AAAA record for each name, each only if the server has such an address. */
export function dnsRecords(hostnames: string[], server: GatewayServer): object[] {
  const addresses = Object.entries({ A: server.ipv4Address, AAAA: server.ipv6Address }).filter(([, ip]) =>
    isAddress(ip),
  );
  return [...new Set(hostnames)].flatMap((dnsName) =>
    addresses.map(([recordType, address]) => ({ dnsName, recordType, recordTTL: 60, targets: [address] })),
  );
}

/** A server may lack either family. */
export function publicAddress(server: GatewayServer): string {
  return (
    [server.ipv4Address, server.ipv6Address].find(isAddress) ??
    refuse(`${server.name} has no public address: give endpoint`)
  );
}
