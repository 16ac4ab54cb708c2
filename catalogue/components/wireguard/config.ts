import { partition } from "es-toolkit/array/partition";
import { addressAt, contains, hostRange, isIpv4, prefixOf } from "../common/cidr.js";
import { hostPort } from "../common/fields.js";
import { allowedIps, type GatewaySettings, type PeerSettings } from "./schema.js";

export interface KeyedPeer extends PeerSettings {
  publicKey: string;
  presharedKey: string;
  privateKey?: string;
}

/** Keeps a peer's NAT mapping open. It is the value that WireGuard's documentation suggests. */
const keepaliveSeconds = 25;

/** The name of the interface and of the nftables table. It holds the port, so that one node can run two gateways. */
export function interfaceName({ port }: GatewaySettings): string {
  return `wg${port}`;
}

function tunnels({ tunnel, tunnelV6 }: GatewaySettings): string[] {
  return tunnelV6 ? [tunnel, tunnelV6] : [tunnel];
}

/** The ranges that a peer may reach: the gateway's own addresses, and `networks`. */
function reachable(settings: GatewaySettings): string[] {
  const ownAddresses = tunnels(settings).map((tunnel) => hostRange(addressAt(tunnel, 1)));
  return withoutNested([...ownAddresses, ...settings.networks]);
}

/** Drops each range that another holds, since nftables refuses such a set. Of two equal ranges, the first stays. */
function withoutNested(ranges: string[]): string[] {
  return ranges.filter((range, index) => {
    const isRepeat = ranges.slice(0, index).some((earlier) => contains(earlier, range));
    const isInsideLarger = ranges.some((other) => contains(other, range) && !contains(range, other));
    return !isRepeat && !isInsideLarger;
  });
}

/** One section of a WireGuard config file. A key with no value is left out. */
function section(title: string, values: Record<string, string | number | string[] | undefined>): string {
  let text = `[${title}]\n`;
  for (const [key, value] of Object.entries(values)) {
    if (value !== undefined) text += `${key} = ${Array.isArray(value) ? value.join(", ") : value}\n`;
  }
  return text;
}

/** The gateway's config file, for wg-quick. The peers are sorted, so that reordering them restarts nothing. */
export function gatewayConfig(settings: GatewaySettings, privateKey: string, peers: KeyedPeer[]): string {
  const Address = tunnels(settings).map((tunnel) => `${addressAt(tunnel, 1)}/${prefixOf(tunnel)}`);
  const own = section("Interface", { PrivateKey: privateKey, Address, ListenPort: settings.port, MTU: settings.mtu });
  const sorted = peers.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const others = sorted.map((peer) =>
    section("Peer", { PublicKey: peer.publicKey, PresharedKey: peer.presharedKey, AllowedIPs: allowedIps(peer) }),
  );
  return [own, ...others].join("\n");
}

/** A peer's config file, for wg-quick or an app. A peer that brought its own key must add the PrivateKey line. */
export function peerConfig(
  settings: GatewaySettings,
  peer: KeyedPeer,
  gateway: { publicKey: string; host: string },
): string {
  const Address = allowedIps({ ...peer, routes: [] });
  const AllowedIPs = reachable(settings)
    .filter((range) => isIpv4(range) || peer.addressV6)
    // `networks` may list this peer's own network, for the other peers. This peer must not send it into the tunnel.
    .filter((range) => !peer.routes.some((own) => contains(own, range)));
  return [
    section("Interface", { PrivateKey: peer.privateKey, Address, MTU: settings.mtu }),
    section("Peer", {
      PublicKey: gateway.publicKey,
      PresharedKey: peer.presharedKey,
      Endpoint: hostPort(gateway.host, settings.port),
      AllowedIPs,
      PersistentKeepalive: keepaliveSeconds,
    }),
  ].join("\n");
}

/**
 * The nftables rules that limit the peers to `networks`. A peer can edit its own AllowedIPs, so that is no limit.
 *
 * The gateway has a table of its own, because a drop there is final whatever the CNI and kube-proxy do. The filter runs
 * before a Service's address is rewritten to a pod's. The first two lines remove an older table, if there is one.
 */
export function firewallRules(settings: GatewaySettings): string {
  const name = interfaceName(settings);
  const [ipv4Ranges, ipv6Ranges] = partition(reachable(settings), isIpv4);
  const masquerade = settings.masquerade ? `iifname "${name}" oifname != "${name}" masquerade` : "";
  return `table inet ${name}
delete table inet ${name}
table inet ${name} {
  chain peers {
    type filter hook prerouting priority mangle; policy accept;
    iifname != "${name}" accept
    ct state established,related accept
    ${acceptRule("ip", ipv4Ranges)}
    ${acceptRule("ip6", ipv6Ranges)}
    drop
  }
  chain outward {
    type nat hook postrouting priority srcnat; policy accept;
    ${masquerade}
  }
}
`;
}

function acceptRule(family: "ip" | "ip6", ranges: string[]): string {
  return ranges.length > 0 ? `${family} daddr { ${ranges.join(", ")} } accept` : "";
}

/**
 * The container's script. Its arguments are the config's directory and the interface's name. The interface belongs to
 * the node, and outlives a container that was killed, so the script first removes what is left.
 */
export const gatewayScript = `set -eu
tidy() {
  ip link delete dev "$2" 2>/dev/null || true
  nft delete table inet "$2" 2>/dev/null || true
}
tidy "$@"
trap 'tidy "$@"' EXIT
trap 'exit 0' TERM INT
nft -f "$1/rules.nft"
wg-quick up "$1/$2.conf"
while wg show "$2" listen-port >/dev/null; do
  sleep 5 &
  wait $!
done
exit 1
`;
