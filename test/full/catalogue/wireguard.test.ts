import { spawnSync } from "node:child_process";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import gateway from "../../../catalogue/programs/wireguard-gateway.js";
import { output } from "../../support/process.js";
import { tool } from "../../support/tools.js";
import { privateAddress, server, type Props } from "./support/clouds.js";
import { commandOf, declare, type Run } from "./support/mocks.js";

const valuesOf = (config: string, key: string) =>
  [...config.matchAll(new RegExp(`^${key} = (.*)$`, "gm"))].map((match) => match[1]!);
const gatewayConfig = (run: Run): string => run.one("Secret").inputs.stringData["wg51820.conf"];
const podOf = (run: Run) => run.one("Deployment").inputs.spec.template.spec;
const nodeOf = (run: Run) =>
  podOf(run).affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchFields[0]
    .values;
const routesOf = (run: Run) =>
  run
    .all("NetworkRoute")
    .map(({ inputs }) => `${inputs.destination} via ${inputs.gateway}`)
    .sort();
const recordsOf = (run: Run) =>
  run
    .one("DNSEndpoint")
    .inputs.spec.endpoints.map((record: Props) => `${record.dnsName} ${record.recordType} ${record.targets}`);

describe("keys", () => {
  test("wg derives the same public keys, and each side holds the other's", async () => {
    const run = await declare(gateway);
    const wg = await tool("wg");
    const publicOf = async (config: string) =>
      (await output(wg, ["pubkey"], { stdin: valuesOf(config, "PrivateKey")[0] })).trim();
    const peers: string[] = [run.outputs.peerConfigs.laptop, run.outputs.peerConfigs.office];
    expect(run.outputs.publicKey).toBe(await publicOf(gatewayConfig(run)));
    expect(valuesOf(gatewayConfig(run), "PublicKey")).toEqual(await Promise.all(peers.map(publicOf)));
    expect(valuesOf(gatewayConfig(run), "PresharedKey")).toEqual(
      peers.flatMap((peer) => valuesOf(peer, "PresharedKey")),
    );
    for (const peer of peers) {
      expect(valuesOf(peer, "PublicKey")).toEqual([run.outputs.publicKey]);
      expect(gatewayConfig(run)).not.toContain(valuesOf(peer, "PrivateKey")[0]);
    }
    expect(run.clear).not.toMatch(/PrivateKey|PresharedKey/);
    expect(run.secretOutputs).not.toContain("publicKey");
  });

  test("none is made for a peer that brings its own", async () => {
    const publicKey = `${"A".repeat(42)}E=`;
    const run = await declare(gateway, { inputs: { peers: [{ name: "own", address: "10.0.200.9", publicKey }] } });
    expect(
      run
        .all("RandomBytes")
        .map(({ name }) => name)
        .sort(),
    ).toEqual(["wireguard-gateway", "wireguard-preshared-own"]);
    expect(valuesOf(gatewayConfig(run), "PublicKey")).toEqual([publicKey]);
    expect(valuesOf(run.outputs.peerConfigs.own, "PrivateKey")).toEqual([]);
  });
});

test("a peer is offered another's network, but not its own", async () => {
  const { laptop, office } = (await declare(gateway, { inputs: { networks: ["10.0.64.0/24"] } })).outputs.peerConfigs;
  expect(valuesOf(laptop, "AllowedIPs")).toEqual(["10.0.200.1/32, 10.0.64.0/24"]);
  expect(valuesOf(office, "AllowedIPs")).toEqual(["10.0.200.1/32"]);
});

describe("on Hetzner", () => {
  test("the pod, the routes and the records all follow one gateway, in whatever order they are listed", async () => {
    const elsewhere = server(2, { networks: [privateAddress("10.9.0.2")] });
    for (const servers of [
      [server(7), server(8), elsewhere],
      [elsewhere, server(8), server(7)],
    ]) {
      const run = await declare(gateway, { servers });
      expect(nodeOf(run)).toEqual(["prod-worker-7"]);
      expect(routesOf(run)).toEqual(
        ["10.0.200.2/32", "10.0.200.3/32", "10.0.64.0/24"].map((range) => `${range} via 10.0.1.7`),
      );
      expect(recordsOf(run)).toEqual(["vpn.example.com A 203.0.113.7", "vpn.example.com AAAA 2001:db8:7::1"]);
      expect(run.one("Firewall").inputs).toMatchObject({
        rules: [{ direction: "in", protocol: "udp", port: "51820", sourceIps: ["0.0.0.0/0", "::/0"] }],
        applyTos: [{ server: 7 }, { server: 8 }],
      });
      expect(run.outputs.endpoint).toBe("vpn.example.com:51820");
    }
  });

  test.each([
    ["the first is off", { servers: [server(7, { status: "off" }), server(8, { ipv6Address: "" })] }],
    ["it is named", { servers: [server(7), server(8, { ipv6Address: "" })], inputs: { node: "prod-worker-8" } }],
  ])("all of them move to the second gateway when %s", async (_when, request) => {
    const run = await declare(gateway, request);
    expect(nodeOf(run)).toEqual(["prod-worker-8"]);
    expect(routesOf(run)).toContain("10.0.64.0/24 via 10.0.1.8");
    expect(run.all("NetworkRoute").map(({ options }) => options.deletebeforereplace)).toEqual([true, true, true]);
    expect(recordsOf(run)).toEqual(["vpn.example.com A 203.0.113.8"]);
  });

  test("a gateway of another cluster, in a network with the same range, is left alone", async () => {
    const foreign = server(2, { labels: { wireguard: "gateway", "stackyard-cluster": "staging" } });
    const madeByHand = server(8, {
      labels: { wireguard: "gateway" },
      networks: [privateAddress("192.168.0.8"), privateAddress("10.0.1.8")],
    });
    const run = await declare(gateway, { servers: [foreign, madeByHand] });
    expect(routesOf(run)).toContain("10.0.64.0/24 via 10.0.1.8");
    expect(run.one("Firewall").inputs.applyTos).toEqual([{ server: 8 }]);
  });

  test("the firewall never becomes a server's only one", async () => {
    const servers = [
      server(7, { firewallIds: [] }),
      server(8, { firewallIds: [99] }),
      server(9, { firewallIds: [99, 1] }),
    ];
    expect((await declare(gateway, { servers })).one("Firewall").inputs.applyTos).toEqual([{ server: 9 }]);
  });

  test("IPv6 ranges get no route, and with no host name the peers get the address", async () => {
    const peers = [{ name: "six", address: "10.0.200.2", addressV6: "fd00:1::2", routes: ["fd00:2::/64"] }];
    const inputs = { peers, tunnelV6: "fd00:1::/64", hetzner: { networkId: 1234567 } };
    const run = await declare(gateway, { inputs, servers: [server(7, { ipv4Address: "" })] });
    expect(routesOf(run)).toEqual(["10.0.200.2/32 via 10.0.1.7"]);
    expect(run.all("DNSEndpoint")).toEqual([]);
    expect(valuesOf(run.outputs.peerConfigs.six, "Endpoint")).toEqual(["[2001:db8:7::1]:51820"]);
  });
});

// Everything runs in new user, network, mount and process namespaces, and ends with them.
const isolated = ["--user", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
const machineAllows = spawnSync("unshare", [...isolated, "ip", "tuntap", "add", "mode", "tun"]).status === 0;

test.runIf(machineAllows)("a peer shakes hands, reaches what it may and no more, and a stop tidies up", async () => {
  const directory = await mkdtemp(join(tmpdir(), "stackyard-wg-"));
  onTestFinished(() => rm(directory, { recursive: true, force: true }));
  const run = await declare(gateway, {
    inputs: {
      hetzner: undefined,
      node: "gateway",
      endpoint: "192.0.2.1",
      tunnelV6: "fd00:1::/64",
      networks: ["10.0.1.0/25", "10.0.1.0/26", "10.0.1.0/25"],
      peers: [{ name: "office", address: "10.0.200.2", addressV6: "fd00:1::2", routes: ["10.0.64.0/24"] }],
    },
  });
  await mkdir(join(directory, "gateway"));
  const files = Object.entries<string>(run.one("Secret").inputs.stringData).map(([name, text]) => [
    `gateway/${name}`,
    text,
  ]);
  for (const [name, text] of [...files, ["office.conf", run.outputs.peerConfigs.office]]) {
    await writeFile(join(directory, name), text, { mode: 0o400 });
  }
  const command = commandOf(podOf(run).containers[0]).map((word) => word.replace(/^\/etc/, directory));
  const script = join(import.meta.dirname, "support/wireguard-hosts.sh");
  const env = { NODE: process.execPath, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  const printed = await output("unshare", [...isolated, "sh", script, ...command], {
    cwd: directory,
    env,
    timeout: 200_000,
    killSignal: "SIGKILL",
  });
  expect(printed.trim().split("\n")).toEqual([
    "peer to server: seen as 10.0.1.7",
    "server to office: seen as 10.0.1.9",
    "peer to gateway over IPv6: seen as fd00:1::2",
    "gateway to the forbidden address: seen as 10.0.1.7",
    "peer to the forbidden address: no answer",
    "after a kill and a restart: seen as 10.0.1.7",
    "stopped with status 0, leaving 0 interfaces and 0 tables",
  ]);
});
