import { z } from "zod";
import {
  addressAt,
  cidr,
  contains,
  hostRange,
  ipv4,
  ipv6,
  isAddress,
  isIpv4,
  overlaps,
  prefixOf,
} from "../common/cidr.js";
import {
  dnsName,
  host,
  image,
  matching,
  port,
  rangesIn,
  refuseOverlaps,
  rules,
  slug,
  uniqueBy,
} from "../common/fields.js";
import type { NamedRange, Refuse } from "../common/fields.js";
import { labelKey, labelValue } from "../common/nodes.js";

const everything = "would send all traffic through the tunnel; list the ranges";
const range = cidr({ everything });
const range4 = cidr({ family: 4, everything });
const keyVersion = z.int().min(0).default(0);

const peer = z.object({
  name: slug(40),
  address: ipv4.describe("Its address in `tunnel`"),
  addressV6: ipv6.optional().describe("Its address in `tunnelV6`"),
  routes: z.array(range).max(50).default([]).describe("Networks behind it, such as an office's"),
  publicKey: matching(/^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$/, "a WireGuard public key")
    .optional()
    .describe("For a peer that keeps its private key to itself. By default, a key is generated"),
  keyVersion: keyVersion.describe("Raise it to replace the peer's generated keys"),
});

const hetzner = z.object({
  networkId: z.int().positive().describe("The servers' private network"),
  networkCidr: range4.default("10.0.0.0/16").describe("Its range, which must hold every IPv4 range of the peers"),
  subnets: z.array(range4).min(1).max(50).default(["10.0.1.0/24"]).describe("Its subnets"),
  gatewayLabel: z
    .object({ key: labelKey, value: labelValue })
    .default({ key: "wireguard", value: "gateway" })
    .describe("Marks the servers that may be the gateway"),
  hostnames: z.array(dnsName).max(20).default([]).describe("Names for the gateway, published by external-dns"),
});

const fields = z.object({
  namespace: slug(63).default("wireguard").describe("Made for the gateway"),
  port: port.default(51820).describe("The UDP port"),
  tunnel: range4.describe("The range of the tunnel's own addresses. The gateway takes the first"),
  tunnelV6: cidr({ family: 6, everything }).optional().describe("The same, for IPv6"),
  networks: z.array(range).min(1).max(50).describe("What the peers may reach. The gateway drops the rest"),
  peers: z
    .array(peer)
    .max(250)
    .superRefine(uniqueBy("name", (item) => item.name))
    .superRefine(uniqueBy("publicKey", (item) => item.publicKey))
    .describe("Who may connect"),
  node: dnsName.optional().describe("The Kubernetes node to run on. On Hetzner, by default the oldest running gateway"),
  endpoint: host
    .optional()
    .describe("Where the peers connect. On Hetzner, by default the first host name or the address"),
  hetzner: hetzner.optional().describe("Adds the firewall rule, the network's routes and the DNS records"),
  masquerade: z
    .boolean()
    .default(true)
    .describe("Show the node's address in place of a peer's, so that replies return"),
  podCidr: range.default("10.244.0.0/16").describe("The cluster's pods, which no peer may overlap"),
  serviceCidr: range.default("10.96.0.0/12").describe("The cluster's Services, which no peer may overlap"),
  mtu: z.int().min(1280).max(8920).default(1370).describe("Of the tunnel"),
  image: image.default("ghcr.io/linuxserver/wireguard:1.0.20250521-r1-ls110").describe("Needs wg-quick, ip and nft"),
  keyVersion: keyVersion.describe("Raise it to replace the gateway's key. Every peer then needs its new config"),
});

export type GatewaySettings = z.output<typeof fields>;
export type PeerSettings = z.output<typeof peer>;

/** The source addresses that a peer may use, and so the ranges that are routed to it. */
export function allowedIps({ address, addressV6, routes }: PeerSettings): string[] {
  const addresses = addressV6 ? [address, addressV6] : [address];
  return [...addresses.map(hostRange), ...routes];
}

/** Each range is compared with every other, which is quick only up to about this many. */
const maxRanges = 500;
const maxHetznerRoutes = 100;

/** For each IP family: the peers' field, the tunnel's field, and the smallest tunnel with room for a peer. */
const families = [
  { addressField: "address", tunnelField: "tunnel", longestPrefix: 30 },
  { addressField: "addressV6", tunnelField: "tunnelV6", longestPrefix: 126 },
] as const;

export const wireGuardGatewaySchema = fields.superRefine(
  rules((settings, refuse) => {
    const tunnelled = tunnelledRanges(settings);
    if (tunnelled.length > maxRanges) {
      refuse(["peers"], `has more than ${maxRanges} ranges in all`);
      return;
    }
    for (const family of families) checkAddresses(settings, family, refuse);
    refuseOverlaps([...rangesIn(settings, ["podCidr", "serviceCidr"]), ...tunnelled], refuse);
    checkPlacement(settings, tunnelled, refuse);
    for (const [index, network] of settings.networks.entries()) {
      if (!isIpv4(network) && !settings.tunnelV6) refuse(["networks", index], `${network} needs tunnelV6`);
    }
    checkEndpoint(settings, tunnelled, refuse);
  }),
);

/** The ranges that the gateway's node sends into the tunnel. */
function tunnelledRanges(settings: GatewaySettings): NamedRange[] {
  const behindPeers = settings.peers.flatMap(({ name, routes }, peerIndex) =>
    routes.map((range, routeIndex) => ({
      range,
      owner: `a route of peer "${name}"`,
      path: ["peers", peerIndex, "routes", routeIndex],
    })),
  );
  return [...rangesIn(settings, ["tunnel", "tunnelV6"]), ...behindPeers];
}

/** Each peer needs an address of its own inside the tunnel. */
function checkAddresses(settings: GatewaySettings, family: (typeof families)[number], refuse: Refuse): void {
  const { addressField, tunnelField, longestPrefix } = family;
  const tunnel = settings[tunnelField];
  if (tunnel && prefixOf(tunnel) > longestPrefix) {
    refuse([tunnelField], `must be a /${longestPrefix} or larger`);
    return;
  }
  const taken: NamedRange[] = [];
  for (const [index, peer] of settings.peers.entries()) {
    const address = peer[addressField];
    if (!address) continue;
    const path = ["peers", index, addressField];
    if (!tunnel) {
      refuse(path, `needs ${tunnelField}`);
      continue;
    }
    const owner = `peer "${peer.name}"`;
    const problem = addressProblem(address, tunnel);
    if (problem) refuse(path, `${address} of ${owner} ${problem}`);
    else taken.push({ range: address, owner, path });
  }
  refuseOverlaps(taken, refuse);
}

function addressProblem(address: string, tunnel: string): string | undefined {
  // Not `===`, since an IPv6 address can be written in several ways.
  const isAt = (offset: number): boolean => contains(addressAt(tunnel, offset), address);
  if (!contains(tunnel, address)) return `lies outside ${tunnel}`;
  if (isAt(1)) return "is the gateway's";
  if (isAt(0) || isAt(-1)) return `is an end of ${tunnel}`;
  return undefined;
}

/** Without Hetzner, the inputs must say where the gateway runs. With it, Hetzner must accept the routes. */
function checkPlacement(settings: GatewaySettings, tunnelled: NamedRange[], refuse: Refuse): void {
  if (!settings.hetzner) {
    if (!settings.node) refuse(["node"], "is needed without hetzner");
    if (!settings.endpoint) refuse(["endpoint"], "is needed without hetzner");
    return;
  }
  const { networkCidr, subnets } = settings.hetzner;
  for (const [index, subnet] of subnets.entries()) {
    if (!contains(networkCidr, subnet)) refuse(["hetzner", "subnets", index], `${subnet} lies outside ${networkCidr}`);
  }

  const reserved = [
    ...subnets.map((range) => ({ range, owner: "a subnet of the Hetzner network" })),
    { range: addressAt(networkCidr, 1), owner: "the Hetzner network's own gateway" },
    { range: "172.31.1.1", owner: "Hetzner's public gateway" },
  ];
  for (const { range, path } of tunnelled.filter((item) => isIpv4(item.range))) {
    const other = reserved.find((item) => overlaps(item.range, range));
    if (other) refuse(path, `${range} overlaps ${other.range} (${other.owner})`);
    else if (!contains(networkCidr, range)) refuse(path, `${range} lies outside the Hetzner network, ${networkCidr}`);
  }

  const routes = settings.peers.flatMap(allowedIps).filter(isIpv4).length;
  if (routes > maxHetznerRoutes) {
    refuse(["peers"], `needs ${routes} routes, and a Hetzner network holds ${maxHetznerRoutes}`);
  }
}

function checkEndpoint({ endpoint, networks }: GatewaySettings, tunnelled: NamedRange[], refuse: Refuse): void {
  if (!endpoint || !isAddress(endpoint)) return;
  const routed = [...networks, ...tunnelled.map(({ range }) => range)];
  const holder = routed.find((range) => contains(range, endpoint));
  if (holder) refuse(["endpoint"], `${endpoint} lies in ${holder}, so the tunnel would be routed through itself`);
}
