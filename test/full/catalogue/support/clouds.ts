// What the clouds would add to a resource's inputs. Pulumi's mocks and the stand-in cloud provider both use it.
// Each answer holds only what the real provider sets. The SDKs' types promise more, so check the provider's source.
import { createHash, randomBytes } from "node:crypto";
import ssh2 from "ssh2";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- a test reads whatever a program sent
export type Props = Record<string, any>;

export const secretSignature = "4dabf18193072939515e22adb298388d";

/** A value without its secret marks. */
export function plain<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(plain) as T;
  if (secretSignature in value) return plain((value as Props).value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)])) as T;
}

export function kubeconfigFor(server: string, token = "cluster-admin-token") {
  return JSON.stringify({
    "current-context": "c",
    clusters: [{ name: "c", cluster: { server } }],
    contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
    users: [{ name: "u", user: { token } }],
  });
}

/** A number that is the same on every run. */
function numberFor(text: string) {
  return createHash("sha256").update(text).digest().readUInt32BE();
}

/** "gcp:sql/user:User" becomes "gcp:User". */
function shortType(type: string) {
  const [provider, , name] = type.split(":");
  return `${provider}:${name}`;
}

/** A resource's ID. Only Hetzner's are numbers, and not all of those. */
export function idFor(type: string, name: string, inputs: Props) {
  const number = String(numberFor(type + name));
  switch (shortType(type)) {
    case "hcloud:NetworkSubnet":
      return `${inputs.networkId}-${inputs.ipRange}`;
    case "hcloud:NetworkRoute":
      return `${inputs.networkId}-${inputs.destination}`;
    case "hcloud:ServerNetwork":
    case "hcloud:LoadBalancerNetwork":
      return `${inputs.serverId ?? inputs.loadBalancerId}-${inputs.subnetId.split("-")[0]}`;
    case "hcloud:LoadBalancerService":
      return `${inputs.loadBalancerId}__${inputs.listenPort}`;
    case "hcloud:LoadBalancerTarget":
      return `lb-srv-tgt-${inputs.serverId}-${inputs.loadBalancerId}`;
    default:
      return type.startsWith("hcloud:") ? number : `id-${number}`;
  }
}

/** Cloud SQL's rules for backups and transaction logs. */
function checkBackups({ edition, backupConfiguration: backups }: Props) {
  const isPlus = edition === "ENTERPRISE_PLUS";
  const logDays = backups.transactionLogRetentionDays ?? (isPlus ? 14 : 7);
  if (logDays > (isPlus ? 35 : 7)) throw new Error(`${edition} cannot keep ${logDays} days of logs`);
  if (backups.backupRetentionSettings.retainedBackups <= logDays) throw new Error("too few backups for the logs");
}

function sshKeyPair() {
  // Now and then ssh2 drops a key's leading zero byte.
  for (;;) {
    const pair = ssh2.utils.generateKeyPairSync("ed25519");
    if (!(ssh2.utils.parseKey(pair.private) instanceof Error)) return pair;
  }
}

export function computed(type: string, name: string, inputs: Props): Props {
  const host = (numberFor(name) % 250) + 2;
  switch (shortType(type)) {
    case "tls:PrivateKey": {
      const pair = sshKeyPair();
      return { privateKeyOpenssh: pair.private, publicKeyOpenssh: `${pair.public}\n` };
    }
    case "random:RandomId":
      return { hex: randomBytes(inputs.byteLength).toString("hex") };
    case "random:RandomBytes":
      return { base64: randomBytes(inputs.length).toString("base64") };
    case "random:RandomPassword":
      return { result: randomBytes(inputs.length).toString("hex").slice(0, inputs.length) };
    case "command:Command":
      return { stdout: type.includes("local") ? kubeconfigFor("https://k0s.invalid") : `printed by ${name}` };
    case "gcp:Account": {
      const email = `${inputs.accountId}@${inputs.project}.iam.gserviceaccount.com`;
      return { email, member: `serviceAccount:${email}`, name: `projects/${inputs.project}/serviceAccounts/${email}` };
    }
    case "gcp:Key":
      return { privateKey: btoa(JSON.stringify({ private_key: randomBytes(16).toString("hex") })) };
    case "gcp:Cluster":
      return { endpoint: "203.0.113.1", masterAuth: { clusterCaCertificate: btoa("authority") } };
    case "gcp:DatabaseInstance":
      checkBackups(inputs.settings);
      return { connectionName: `${inputs.project}:${inputs.region}:${inputs.name}` };
    case "azure:KubernetesCluster":
      return {
        kubeConfigRaw: kubeconfigFor("https://aks.invalid"),
        identity: { ...inputs.identity, principalId: "principal" },
      };
    case "hcloud:Server":
      return { ipv4Address: `203.0.113.${host}`, ipv6Address: `2001:db8:${host}::1` };
    case "hcloud:ServerNetwork":
    case "hcloud:LoadBalancerNetwork":
      return { ip: `10.0.1.${host}` };
    case "aws:Instance":
      return { privateIp: "172.31.0.5" };
    case "aws:Eip":
      return { publicIp: "203.0.113.5" };
    case "aws:KeyPair":
      return { keyName: `${name}-key` };
    case "aws:Role":
    case "aws:InstanceProfile":
      return { name: `${name}-${type.split(":")[2]}` };
    default:
      return {};
  }
}

/** One of a server's private addresses. `getServers` never sets the network's ID, so it comes back as zero. */
export function privateAddress(ip: string) {
  return { ip, networkId: 0, aliasIps: [], macAddress: "86:00:00:00:00:01" };
}

/** A Hetzner server, as `getServers` lists it. An address that the server lacks is "". */
export function server(id: number, overrides: Props = {}) {
  return {
    id,
    name: `prod-worker-${id}`,
    status: "running",
    labels: { wireguard: "gateway", "stackyard-cluster": "prod" } as Props,
    firewallIds: [1],
    ipv4Address: `203.0.113.${id}`,
    ipv6Address: `2001:db8:${id}::1`,
    networks: [privateAddress(`10.0.1.${id}`)],
    ...overrides,
  };
}

const network = { id: 1234567, ipRange: "10.0.0.0/16", labels: { "stackyard-cluster": "prod" } };
const firewalls = [
  { id: 1, labels: { "stackyard-cluster": "prod" } },
  { id: 99, labels: { "stackyard-wireguard": "51820" } },
];

/** Applies a Hetzner label selector of the form `key` or `key=value`. */
function selected(items: { labels: Props }[], selector: string) {
  const [key = "", value] = selector.split("=");
  return items.filter(({ labels }) => key in labels && (value === undefined || labels[key] === value));
}

export function lookUp(token: string, inputs: Props, servers = [server(7)]): Props {
  switch (shortType(token)) {
    case "aws:getAmi":
      return { id: "ami-0123456789abcdef0" };
    case "aws:getSubnet":
      return { vpcId: `vpc-of-${inputs.id}` };
    case "hcloud:getNetwork":
      if (inputs.id !== network.id) throw new Error(`no network found with id ${inputs.id}`);
      return network;
    case "hcloud:getServers":
      return { servers: selected(servers, inputs.withSelector) };
    case "hcloud:getFirewalls":
      return { firewalls: selected(firewalls, inputs.withSelector) };
    default:
      throw new Error(`No mock for ${token}`);
  }
}
