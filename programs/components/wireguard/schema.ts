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
import { dnsName, host, image, port, refuseOverlaps, rules, slug, uniqueBy } from "../common/fields.js";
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
  publicKey: z
    .string()
    .regex(/^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$/, "must be a WireGuard public key")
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
  return [hostRange(address), ...(addressV6 ? [hostRange(addressV6)] : []), ...routes];
}

function checkAddresses(settings: GatewaySettings, refuse: Refuse): void {
  for (const [field, tunnelField, longest] of [
    ["address", "tunnel", 30],
    ["addressV6", "tunnelV6", 126],
  ] as const) {
    const tunnel = settings[tunnelField];
    if (tunnel && prefixOf(tunnel) > longest) {
      refuse([tunnelField], `must be a /${longest} or larger`);
      continue;
    }
    const taken: NamedRange[] = [];
    for (const [index, { name, [field]: address }] of settings.peers.entries()) {
      const path = ["peers", index, field];
      if (!address) continue;
      if (!tunnel) refuse(path, `needs ${tunnelField}`);
      else if (!contains(tunnel, address)) refuse(path, `${address} of peer "${name}" lies outside ${tunnel}`);
      else if (contains(addressAt(tunnel, 1), address)) refuse(path, `${address} of peer "${name}" is the gateway's`);
      else if ([0, -1].some((end) => contains(addressAt(tunnel, end), address))) {
        refuse(path, `${address} of peer "${name}" is an end of ${tunnel}`);
      } else taken.push({ range: address, owner: `peer "${name}"`, path });
    }
    refuseOverlaps(taken, refuse);
  }
}

/** The ranges that the gateway's node sends into the tunnel. */
function tunnelled(settings: GatewaySettings): NamedRange[] {
  const own = (["tunnel", "tunnelV6"] as const).flatMap((field) => {
    const range = settings[field];
    return range ? [{ range, owner: field, path: [field] }] : [];
  });
  const behind = settings.peers.flatMap(({ name, routes }, index) =>
    routes.map((range, place) => ({
      range,
      owner: `a route of peer "${name}"`,
      path: ["peers", index, "routes", place],
    })),
  );
  return [...own, ...behind];
}

function checkHetzner(settings: GatewaySettings, ranges: NamedRange[], refuse: Refuse): void {
  const { hetzner } = settings;
  if (!hetzner) {
    for (const field of ["node", "endpoint"] as const)
      if (!settings[field]) refuse([field], "is needed without hetzner");
    return;
  }
  const { networkCidr, subnets } = hetzner;
  const kept = [
    ...subnets.map((range) => ({ range, owner: "a subnet of the Hetzner network" })),
    { range: addressAt(networkCidr, 1), owner: "the Hetzner network's own gateway" },
    { range: "172.31.1.1", owner: "Hetzner's public gateway" },
  ];
  for (const [index, subnet] of subnets.entries()) {
    if (!contains(networkCidr, subnet)) refuse(["hetzner", "subnets", index], `${subnet} lies outside ${networkCidr}`);
  }
  for (const { range, path } of ranges.filter((item) => isIpv4(item.range))) {
    const other = kept.find((item) => overlaps(item.range, range));
    if (other) refuse(path, `${range} overlaps ${other.range} (${other.owner})`);
    else if (!contains(networkCidr, range)) refuse(path, `${range} lies outside the Hetzner network, ${networkCidr}`);
  }
  const routes = settings.peers.flatMap(allowedIps).filter(isIpv4).length;
  if (routes > 100) refuse(["peers"], `needs ${routes} routes, and a Hetzner network holds 100`);
}

export const wireGuardGatewaySchema = fields.superRefine(
  rules((settings, refuse) => {
    const { networks, endpoint } = settings;
    const ranges = tunnelled(settings);
    // Comparing each with each is only quick for so many.
    if (ranges.length > 500) return refuse(["peers"], "has more than 500 ranges in all");
    checkAddresses(settings, refuse);
    const cluster = (["podCidr", "serviceCidr"] as const).map((field) => ({
      range: settings[field],
      owner: field,
      path: [field],
    }));
    refuseOverlaps([...cluster, ...ranges], refuse);
    checkHetzner(settings, ranges, refuse);
    for (const [index, network] of networks.entries()) {
      if (!isIpv4(network) && !settings.tunnelV6) refuse(["networks", index], `${network} needs tunnelV6`);
    }
    const loop =
      endpoint &&
      isAddress(endpoint) &&
      [...networks, ...ranges.map((item) => item.range)].find((range) => contains(range, endpoint));
    if (loop) refuse(["endpoint"], `${endpoint} lies in ${loop}, so the tunnel would be routed through itself`);
  }),
);
