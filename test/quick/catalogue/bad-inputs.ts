import type { Props } from "../../full/catalogue/support/clouds.js";

const privateKey = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n";
const token = "t".repeat(64);

/** The secrets that each program's example needs. */
export const exampleSecrets: Record<string, Record<string, string>> = {
  "gke-cluster": {},
  "aks-cluster": {},
  "cloudsql-app": {},
  "k0s-cluster": { privateKey },
  "hetzner-cluster": { token },
  "hetzner-addons": { token },
  "wireguard-gateway": {},
  "ssh-bootstrap": { privateKey },
  "ec2-host": {},
};

/** A copy of `inputs` with the field at a dotted path set. */
export function withField(inputs: Props, path: string, value: unknown): Props {
  const copy = structuredClone(inputs);
  const keys = path.split(".");
  keys.slice(0, -1).reduce((parent, key) => (parent[key] ??= {}), copy)[keys.at(-1)!] = value;
  return JSON.parse(JSON.stringify(copy));
}

/** A field of the example, a bad value for it, part of the refusal, and the refused field if it is another. */
type Mistake = [field: string, value: unknown, message: string, blamed?: string];

const table: Record<string, Mistake[]> = {
  "gke-cluster": [
    ["apiFrom", undefined, "is required"],
    ["nodePools.0.minPerZone", 4, "below minPerZone", "nodePools.0.maxPerZone"],
    ["nodePools.1", { name: "general" }, "used twice", "nodePools.1.name"],
    ["nodePools.0.machinetype", "e2-small", "unknown field"],
    ["serviceCidr", "10.4.0.0/20", "overlaps 10.4.0.0/14 (podCidr)"],
    ["zones", ["us-east1-b"], "not in europe-west1", "zones.0"],
  ],
  "aks-cluster": [
    ["version", "1.35.2", "minor version"],
    ["nodePools.0.name", "system", 'must not be "system"'],
    ["systemPool.min", 0, "must be at least 1"],
    ["podCidr", "10.224.0.0/16", "the nodes' subnet"],
  ],
  "cloudsql-app": [
    ["app.image", "shop:latest", "must be pinned"],
    ["app.image", "localhost:5000/shop", "must be pinned"],
    ["app.port", 5432, "a port of the proxy's"],
    ["app.env.PGHOST", "db", "is set from the database"],
    ["migration.command", [], "must have at least 1 item"],
    ["cluster", {}, "exactly one of stack and profile", "cluster.stack"],
  ],
  "k0s-cluster": [
    ["version", undefined, "is required"],
    ["version", "v1.32.0+k0s.0", "v1.32.1 or later"],
    ["hosts.0.role", "worker", "needs a controller", "hosts"],
    ["hosts.0.remove", true, "needs a controller", "hosts"],
    ["hosts.0.labels", { a: "b" }, "runs no kubelet"],
    ["hosts.1.host", "203.0.113.10", "used twice"],
    ["hosts.1.labels.disk", "a,b=c", "label value"],
    ["hosts.1.labels", { "node-role.kubernetes.io/db": "" }, "reserved", "hosts.1.labels.node-role.kubernetes.io/db"],
    ["config.network", {}, "settings go under spec"],
  ],
  "hetzner-cluster": [
    ["sshFrom.0", "0.0.0.0/0", "would open SSH to the world"],
    ["subnetCidr", "10.1.0.0/24", "outside 10.0.0.0/16"],
    ["networkCidr", "10.0.0.0/8", "overlaps 10.0.0.0/8 (networkCidr)", "podCidr"],
    ["nodes.2.name", "a", '"worker-a" is used twice'],
    ["nodes.2.location", "ash", "outside the network zone"],
    ["nodes", [{ name: "a", role: "controller", serverType: "cpx22" }], "for the add-ons"],
    ["config.spec.network.podCIDR", "10.1.0.0/16", "is set by this program"],
  ],
  "hetzner-addons": [
    ["ccmVersion", "1.30.0", "older ones crash"],
    ["csiVersion", "latest", "exact version"],
    ["kubeletDir", "/var/lib/../kubelet", "absolute path"],
  ],
  "wireguard-gateway": [
    ["peers.1.routes.0", "999.999.999.999/99", '"999.999.999.999/99" is not a range'],
    ["peers.1.routes.0", "0.0.0.0/0", "all traffic"],
    ["peers.1.routes.0", "10.0.64.1", "write 10.0.64.1/32"],
    ["peers.1.routes.0", "10.0.64.1/24", "the range is 10.0.64.0/24"],
    ["peers.1.routes.0", "10.0.200.128/25", "overlaps 10.0.200.0/24 (tunnel)"],
    ["peers.1.routes.0", "10.244.1.0/24", "(podCidr)"],
    ["peers.1.routes.0", "10.0.1.0/28", "a subnet of the Hetzner network"],
    ["peers.1.routes.0", "10.0.0.0/28", "the Hetzner network's own gateway"],
    ["peers.1.routes.0", "172.31.0.0/16", "Hetzner's public gateway"],
    ["peers.1.routes.0", "192.168.0.0/24", "outside the Hetzner network"],
    ["peers.0.routes", ["10.0.64.0/23"], 'overlaps 10.0.64.0/23 (a route of peer "laptop")', "peers.1.routes.0"],
    ["peers.1.address", "10.0.200.2", '(peer "laptop")'],
    ["peers.1.address", "10.0.200.1", `"office" is the gateway's`],
    ["peers.1.address", "10.0.200.255", "is an end of"],
    ["peers.1.address", "10.0.201.2", "outside 10.0.200.0/24"],
    ["peers.1.addressV6", "fd00::2", "needs tunnelV6"],
    ["peers.1.name", "laptop", "used twice"],
    ["endpoint", "10.0.1.7", "routed through itself"],
    ["hetzner", undefined, "is needed without hetzner", "node"],
  ],
  "ssh-bootstrap": [
    ["hostKey", undefined, "is required"],
    ["hostKey", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAA", "Ed25519 or ECDSA"],
    ["hostKey", "ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAAAQQ==", "Ed25519 or ECDSA"],
    ["host", "10.0.0.256", "IP address"],
    ["steps.1.run", "true", "exactly one of copy and run"],
    ["steps.1.copy.base64", "AA==", "exactly one of", "steps.1.copy.content"],
    ["steps.1.copy.to", "/etc/", "no final /"],
    ["steps.2.name", "install", "used twice"],
    ["steps.2.env", { "A;B": "" }, "", "steps.2.env.A;B"],
  ],
  "ec2-host": [
    ["sshFrom.0", "::/0", "would open SSH to the world"],
    ["ingress", [{ port: 22, from: ["0.0.0.0/0"] }], "use sshFrom", "ingress.0.port"],
    ["steps.0.copy.mode", 644, "must be text"],
  ],
};

export const mistakes = Object.entries(table).flatMap(([program, rows]) =>
  rows.map(([field, value, message, blamed = field]) => ({ program, field, value, message, path: `inputs.${blamed}` })),
);
