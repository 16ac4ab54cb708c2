// What the clouds would add to a resource's inputs. Pulumi's mocks and the stand-in cloud provider both use it.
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

/** The same on every run, and a number, as Hetzner's IDs are. */
export function idFor(type: string, name: string) {
  return String(createHash("sha256").update(`${type}${name}`).digest().readUInt32BE());
}

function sshKeyPair() {
  // Now and then ssh2 drops a key's leading zero byte.
  for (;;) {
    const pair = ssh2.utils.generateKeyPairSync("ed25519");
    if (!(ssh2.utils.parseKey(pair.private) instanceof Error)) return pair;
  }
}

export function computed(type: string, name: string, inputs: Props): Props {
  const host = (Number(idFor("", name)) % 250) + 2;
  switch (type.split(":")[0] + ":" + type.split(":")[2]) {
    case "tls:PrivateKey": {
      const pair = sshKeyPair();
      return { privateKeyOpenssh: pair.private, publicKeyOpenssh: `${pair.public}\n` };
    }
    case "random:RandomId":
      return { hex: randomBytes(inputs.byteLength).toString("hex") };
    case "random:RandomBytes":
      return { base64: randomBytes(inputs.length).toString("base64") };
    case "random:RandomPassword":
      return { result: randomBytes(inputs.length / 2).toString("hex") };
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
      return { connectionName: `${inputs.project}:${inputs.region}:${inputs.name}` };
    case "azure:KubernetesCluster":
      return { kubeConfigRaw: kubeconfigFor("https://aks.invalid"), identity: { principalId: "principal" } };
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

/** A Hetzner server, as `getServers` lists it. */
export function server(id: number, overrides: Props = {}) {
  return {
    ...{ id, name: `prod-worker-${id}`, status: "running", firewallIds: [1] },
    ...{ ipv4Address: `203.0.113.${id}`, ipv6Address: `2001:db8:${id}::1` },
    networks: [{ networkId: 1234567, ip: `10.0.1.${id}` }],
    ...overrides,
  };
}

export function lookUp(token: string, inputs: Props, servers = [server(7)]): Props {
  const answers: Props = {
    getAmi: { id: "ami-0123456789abcdef0" },
    getSubnet: { vpcId: `vpc-of-${inputs.id}` },
    getNetwork: { id: inputs.id, ipRange: "10.0.0.0/16" },
    getServers: { servers: inputs.withSelector === "wireguard=gateway" ? servers : [] },
    getFirewalls: { firewalls: [{ id: 99 }] },
  };
  const answer = answers[token.split(":")[2]!];
  if (!answer) throw new Error(`No mock for ${token}`);
  return answer;
}
