import { addressAt, contains, hostRange, isIpv4, prefixOf } from "../common/cidr.js";
import { hostPort } from "../common/fields.js";
import { allowedIps, type GatewaySettings, type PeerSettings } from "./schema.js";

export interface KeyedPeer extends PeerSettings {
  publicKey: string;
  presharedKey: string;
  privateKey?: string;
}

/** Names the interface and the nftables table. Two gateways on one node differ in their port. */
export function interfaceName({ port }: GatewaySettings): string {
  return `wg${port}`;
}

function tunnels({ tunnel, tunnelV6 }: GatewaySettings): string[] {
  return tunnelV6 ? [tunnel, tunnelV6] : [tunnel];
}

/** The gateway's own addresses and `networks`, less each range that another holds: nftables refuses those. */
function reachable(settings: GatewaySettings): string[] {
  const all = [...tunnels(settings).map((tunnel) => hostRange(addressAt(tunnel, 1))), ...settings.networks];
  return all.filter((range, index) => {
    return !all.some((other, place) => contains(other, range) && (place < index || !contains(range, other)));
  });
}

function section(title: string, values: Record<string, string | number | string[]>): string {
  const lines = Object.entries(values).map(([key, value]) => `${key} = ${[value].flat().join(", ")}\n`);
  return `[${title}]\n${lines.join("")}`;
}

/** For wg-quick. The peers are sorted, so that reordering them restarts nothing. */
export function gatewayConfig(settings: GatewaySettings, privateKey: string, peers: KeyedPeer[]): string {
  const Address = tunnels(settings).map((tunnel) => `${addressAt(tunnel, 1)}/${prefixOf(tunnel)}`);
  return [
    section("Interface", { PrivateKey: privateKey, Address, ListenPort: settings.port, MTU: settings.mtu }),
    ...peers
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .map((peer) =>
        section("Peer", { PublicKey: peer.publicKey, PresharedKey: peer.presharedKey, AllowedIPs: allowedIps(peer) }),
      ),
  ].join("\n");
}

/** For wg-quick and the WireGuard apps. A peer that brought its own key must add the PrivateKey line. */
export function peerConfig(
  settings: GatewaySettings,
  peer: KeyedPeer,
  gateway: { publicKey: string; host: string },
): string {
  const Address = allowedIps({ ...peer, routes: [] });
  // `networks` may list a peer's own network for the other peers' sake. It must not send that into the tunnel.
  const AllowedIPs = reachable(settings).filter(
    (range) => (isIpv4(range) || peer.addressV6) && !peer.routes.some((own) => contains(own, range)),
  );
  return [
    section("Interface", { ...(peer.privateKey && { PrivateKey: peer.privateKey }), Address, MTU: settings.mtu }),
    section("Peer", {
      PublicKey: gateway.publicKey,
      PresharedKey: peer.presharedKey,
      Endpoint: hostPort(gateway.host, settings.port),
      AllowedIPs,
      PersistentKeepalive: 25,
    }),
  ].join("\n");
}

/**
 * A table of the gateway's own: a drop there is final, whatever the CNI and kube-proxy do with their chains.
 * A peer can edit its own AllowedIPs, so these rules are what holds it to `networks`. The filter runs before a
 * Service's address is rewritten to a pod's.
 */
export function firewallRules(settings: GatewaySettings): string {
  const name = interfaceName(settings);
  const ranges = reachable(settings);
  const accept = (family: string, list: string[]): string =>
    list.length > 0 ? `${family} daddr { ${list.join(", ")} } accept` : "";
  return `table inet ${name}
delete table inet ${name}
table inet ${name} {
  chain peers {
    type filter hook prerouting priority mangle; policy accept;
    iifname != "${name}" accept
    ct state established,related accept
    ${accept("ip", ranges.filter(isIpv4))}
    ${accept(
      "ip6",
      ranges.filter((range) => !isIpv4(range)),
    )}
    drop
  }
  chain outward {
    type nat hook postrouting priority srcnat; policy accept;
    ${settings.masquerade ? `iifname "${name}" oifname != "${name}" masquerade` : ""}
  }
}
`;
}

/**
 * The container's command; it takes the config's directory and the interface's name. The interface is the node's, and
 * outlives a container that was killed, so a start first clears what is left.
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
