import { expect, test } from "vitest";
import { parse } from "yaml";
import addons from "../../../catalogue/programs/hetzner-addons.js";
import hetzner from "../../../catalogue/programs/hetzner-cluster.js";
import { selectKubeconfig } from "../../../catalogue/components/clusters/select.js";
import type { Props } from "./support/clouds.js";
import { declare, type Run } from "./support/mocks.js";

const secrets = { token: "t0ken".repeat(13) };
const release = (run: Run, chart: string) => run.all("Release").find(({ inputs }) => inputs.chart === chart)!;
const ccm = (run: Run) => release(run, "hcloud-cloud-controller-manager");
const csi = (run: Run) => release(run, "hcloud-csi");

test("servers start behind the firewall, which opens SSH and the API to the given ranges alone", async () => {
  const run = await declare(hetzner, { secrets, inputs: { apiFrom: ["192.0.2.0/24"] } });
  expect(run.one("Firewall").inputs.rules).toEqual([
    { direction: "in", protocol: "tcp", port: "22", sourceIps: ["198.51.100.7/32"] },
    { direction: "in", protocol: "tcp", port: "6443", sourceIps: ["198.51.100.7/32", "192.0.2.0/24"] },
    { direction: "in", protocol: "icmp", sourceIps: ["0.0.0.0/0", "::/0"] },
  ]);
  expect(run.all("Server")).toHaveLength(3);
  for (const { inputs, name } of run.all("Server")) {
    expect(inputs.firewallIds).toEqual([Number(run.one("Firewall").id)]);
    expect(inputs).not.toHaveProperty("datacenter");
    expect(run.one("ServerNetwork", name).inputs.subnetId).toBe(run.one("NetworkSubnet").id);
  }
  const attached = run.one("LoadBalancerNetwork");
  expect(attached.inputs.enablePublicInterface).toBe(false);
  expect(run.all("LoadBalancerService").map((service) => run.waits(service, attached))).toEqual([true, true, true]);
});

test("k0s is given each server's addresses and host key, and the controllers' private address", async () => {
  const run = await declare(hetzner, { secrets });
  const command = run.one("Command");
  const { hosts, k0s } = JSON.parse(command.inputs.stdin).spec;
  for (const [index, key] of ["controller-a", "worker-a", "worker-b"].entries()) {
    const { state, inputs } = run.one("Server", `cluster-${key}`);
    const privateAddress = run.one("ServerNetwork", `cluster-${key}`).state.ip;
    // The cloud controller manager finds a node's server by name.
    expect(hosts[index]).toMatchObject({ hostname: inputs.name, privateAddress, ssh: { address: state.ipv4Address } });
    expect(inputs.name).toBe(`prod-${key}`);
    const hostKey = parse(inputs.userData).ssh_keys.ed25519_public.trim();
    expect(command.inputs.environment.K0S_KNOWN_HOSTS).toContain(`${state.ipv4Address} ${hostKey}\n`);
  }
  expect(hosts[0].installFlags).toEqual([]);
  expect(hosts[1].installFlags).toContain("--enable-cloud-provider=true");
  expect(hosts[1].kubeletRootDir).toBe(csi(run).inputs.values.node.kubeletDir);
  expect(k0s.config.spec.api.externalAddress).toBe(run.one("LoadBalancerNetwork").state.ip);
  expect(k0s.config.spec.network.podCIDR).toBe(ccm(run).inputs.values.networking.clusterCIDR);
  expect(command.inputs.environment.K0S_API_URL).toBe(`https://${hosts[0].ssh.address}:6443`);
  expect(command.inputs).not.toHaveProperty("delete");
  expect(run.waits(command, run.one("LoadBalancerTarget"))).toBe(true);
  expect(run.one("Secret").inputs.stringData).toEqual({ ...secrets, network: run.one("Network").id });
  expect(run.waits(ccm(run), command)).toBe(true);
});

test("no key, token or kubeconfig is in the clear", async () => {
  const run = await declare(hetzner, { secrets });
  expect(run.secretOutputs.sort()).toEqual(["kubeconfig", "privateKey"]);
  for (const secret of ["PRIVATE KEY", secrets.token, "cluster-admin-token"]) expect(run.clear).not.toContain(secret);
  expect(selectKubeconfig({ stack: "infra/hetzner" }, run.outputs)).toBe(run.one("Command").state.stdout);
  expect(run.one("kubernetes").inputs.clusterIdentifier).toBeTruthy();
});

test("a destroy deletes nothing until protect is off, but a node that is marked can leave", async () => {
  expect((await declare(hetzner, { secrets })).lostOnDestroy()).toEqual([]);
  const open = await declare(hetzner, { secrets, inputs: { protect: false } });
  expect(open.resources.filter(({ options, inputs }) => options.protect || inputs.deleteProtection)).toEqual([]);

  const leaving = { name: "old", role: "controller", serverType: "cpx22", remove: true };
  const run = await declare(hetzner, { secrets, inputs: { nodes: [leaving, ...(hetzner.example!.nodes as Props[])] } });
  const own = run.resources.filter(({ name }) => name === "cluster-controller-old");
  expect(own.map(({ options, inputs }) => options.protect || inputs.deleteProtection || false)).toEqual([
    false,
    false,
    false,
  ]);
  expect(JSON.parse(run.one("Command").inputs.stdin).spec.hosts.at(-1)).toMatchObject({
    hostname: "prod-controller-old",
    reset: true,
  });
  expect(run.outputs.nodes.map(({ name }: Props) => name)).toEqual([
    "prod-controller-a",
    "prod-worker-a",
    "prod-worker-b",
  ]);
});

test("the add-ons are pinned, and come in order on the chosen cluster", async () => {
  const run = await declare(addons, { secrets });
  expect([ccm(run).inputs.version, csi(run).inputs.version]).toEqual(["1.35.0", "2.22.1"]);
  expect(run.one("Secret").inputs.metadata).toEqual({ name: "hcloud", namespace: "kube-system" });
  expect([run.waits(ccm(run), run.one("Secret")), run.waits(csi(run), ccm(run))]).toEqual([true, true]);
  expect(ccm(run).inputs.values).toMatchObject({
    args: { "secure-port": "11258" },
    env: { HCLOUD_INSTANCES_ADDRESS_FAMILY: { value: "dualstack" }, HCLOUD_NETWORK_ROUTES_ENABLED: { value: "false" } },
    networking: { enabled: true, clusterCIDR: "10.244.0.0/16" },
  });
  const { controller, node, metrics } = csi(run).inputs.values;
  expect(controller.tolerations.map(({ key }: Props) => key)).toEqual([
    "CriticalAddonsOnly",
    "node-role.kubernetes.io/master",
    "node-role.kubernetes.io/control-plane",
  ]);
  expect(node).toEqual({ kubeletDir: "/var/lib/kubelet" });
  expect(metrics.serviceMonitor.enabled).toBe(false);
});

test("the network, routes, kubelet directory and monitor each follow their input", async () => {
  const bare = await declare(addons, { secrets, inputs: { network: undefined } });
  expect(bare.one("Secret").inputs.stringData.network).toBe("");
  expect(ccm(bare).inputs.values.networking).toEqual({ enabled: false });

  const inputs = { routes: true, kubeletDir: "/var/lib/k0s/kubelet", serviceMonitor: { labels: { release: "kps" } } };
  const run = await declare(addons, { secrets, inputs });
  expect(ccm(run).inputs.values.env.HCLOUD_NETWORK_ROUTES_ENABLED).toEqual({ value: "true" });
  expect(csi(run).inputs.values).toMatchObject({
    node: { kubeletDir: "/var/lib/k0s/kubelet" },
    metrics: {
      enabled: true,
      serviceMonitor: {
        enabled: true,
        honorLabels: true,
        labels: { release: "kps" },
        metricRelabelings: ["go_.*", "grpc_server_.*"].map((regex) => ({ action: "drop", regex })),
      },
    },
  });
});

test("a new token restarts the pods that read it", async () => {
  const [before, after] = [
    await declare(addons, { secrets }),
    await declare(addons, { secrets: { token: "x".repeat(64) } }),
  ];
  expect(ccm(after).inputs.values.podAnnotations).not.toEqual(ccm(before).inputs.values.podAnnotations);
  expect(csi(after).inputs.values.controller.podAnnotations).not.toEqual(
    csi(before).inputs.values.controller.podAnnotations,
  );
});
