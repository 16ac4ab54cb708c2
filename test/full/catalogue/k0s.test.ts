import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import k0s from "../../../catalogue/programs/k0s-cluster.js";
import { output } from "../../support/process.js";
import type { Props } from "./support/clouds.js";
import { standInK0sctl } from "./support/k0sctl.js";
import { declare } from "./support/mocks.js";

const keyOf = (body: string) => `-----BEGIN PRIVATE KEY-----\n${body}\n-----END PRIVATE KEY-----`;
const secrets = { privateKey: keyOf("shared") };
const { hostKey } = (k0s.example!.hosts as Props[])[0]!;
const hostsOf = (...hosts: Props[]) =>
  hosts.map((host, index) => ({ host: `203.0.113.${index + 1}`, hostKey, ...host }));
const specOf = async (inputs: Props) => (await declare(k0s, { secrets, inputs })).outputs.spec.spec;

describe("k0sctl's document", () => {
  const hosts = hostsOf(
    { role: "controller", taints: [] },
    { role: "controller+worker", taints: [] },
    { role: "controller+worker" },
    { labels: { zone: "b", disk: "" }, taints: [], privateAddress: "10.0.0.4", hostname: "four" },
    {
      taints: [
        { key: "gpu", effect: "NoSchedule" },
        { key: "team", value: "a", effect: "NoExecute" },
      ],
    },
  );

  test("roles decide the flags, labels and taints", async () => {
    const spec = await specOf({ hosts });
    const [own, kubelet] = ["--enable-k0s-cloud-provider=true", "--enable-cloud-provider=true"];
    const findsItsIp = "--kubelet-extra-args=--node-ip=0.0.0.0";
    expect(spec.hosts.map(({ role, installFlags, noTaints }: Props) => [role, noTaints, ...installFlags])).toEqual([
      ["controller", undefined, own],
      ["controller+worker", true, own, kubelet, "--labels=node.kubernetes.io/role=control-plane", findsItsIp],
      ["controller+worker", undefined, own, kubelet, "--labels=node.kubernetes.io/role=control-plane", findsItsIp],
      [
        "worker",
        undefined,
        kubelet,
        "--labels=disk=,node.kubernetes.io/role=worker,zone=b",
        "--kubelet-extra-args=--node-ip=10.0.0.4",
      ],
      [
        "worker",
        undefined,
        kubelet,
        "--labels=node.kubernetes.io/role=worker",
        "--taints=gpu:NoSchedule,team=a:NoExecute",
        findsItsIp,
      ],
    ]);
    expect(spec.hosts[3]).toMatchObject({
      hostname: "four",
      privateAddress: "10.0.0.4",
      ssh: { port: 22, user: "root" },
    });
    const external = JSON.stringify(await specOf({ hosts, externalCloudProvider: true }));
    expect([external.includes(own), external.includes(kubelet)]).toEqual([false, true]);
  });

  test.each([
    ["an IPv4 cluster", {}, ["0.0.0.0"]],
    ["an IPv6 cluster", { config: { spec: { network: { podCIDR: "fd00::/108" } } } }, ["::"]],
    ["a dual-stack cluster", { config: { spec: { network: { dualStack: { enabled: true } } } } }, []],
    ["a cluster with a real cloud provider", { externalCloudProvider: true }, []],
  ])("the node IP of a host with no privateAddress, in %s", async (_cluster, inputs, expected) => {
    const spec = await specOf({ hosts: hostsOf({ role: "controller+worker", host: "edge.example.com" }), ...inputs });
    const nodeIps = spec.hosts[0].installFlags.flatMap((flag: string) => flag.split("--node-ip=").slice(1));
    expect(nodeIps).toEqual(expected);
  });

  test("the kubelet's directory is set, not linked, and does not move with the data directory", async () => {
    const run = await declare(k0s, { secrets, inputs: { dataDir: "/srv/k0s" } });
    expect(run.outputs.spec.spec.hosts[1]).toMatchObject({
      dataDir: "/srv/k0s",
      kubeletRootDir: run.outputs.kubeletDir,
    });
    expect(run.outputs.spec.spec.hosts[1]).not.toHaveProperty("hooks");
  });

  test("the version, the config and the choice to drain are passed through", async () => {
    const config = { spec: { api: { sans: ["a.example.com"] }, telemetry: { enabled: false } } };
    const spec = await specOf({ config, apiAddress: "b.example.com", drain: false });
    expect(spec.k0s).toMatchObject({
      version: "v1.36.3+k0s.2",
      config: { spec: { api: { sans: ["a.example.com", "b.example.com"] }, telemetry: { enabled: false } } },
    });
    expect([spec.options, (await specOf({})).options]).toEqual([
      { drain: { enabled: false } },
      { drain: { enabled: true } },
    ]);
  });

  test("protect guards the cluster and its random name, and nothing can replace the cluster", async () => {
    const run = await declare(k0s, { secrets, inputs: { name: undefined } });
    expect(run.outputs.name).toMatch(/^[0-9a-f]{6}$/);
    expect([run.one("Command").options.protect, run.one("RandomId").options.protect]).toEqual([true, true]);
    expect(run.one("Command").inputs).not.toHaveProperty("triggers");
    expect(run.secretOutputs).toEqual(["kubeconfig"]);
    expect(run.clear).not.toContain("PRIVATE KEY");
  });
});

describe("the wrapper, in a real sh", () => {
  async function wrapper(inputs: Props = {}) {
    const k0sctl = await standInK0sctl();
    onTestFinished(k0sctl.remove);
    const scratch = join(k0sctl.directory, "tmp dir");
    await mkdir(scratch);
    const command = (await declare(k0s, { secrets, inputs })).one("Command").inputs;
    const run = (script: "create" | "delete", PATH = `${k0sctl.directory}:/usr/bin:/bin`) =>
      output("/bin/sh", ["-c", command[script]], {
        stdin: command.stdin,
        env: { ...command.environment, PATH, TMPDIR: scratch },
      });
    return { k0sctl, run, leftovers: () => readdir(scratch) };
  }

  test("keys are private while k0sctl runs and gone afterwards, and only the kubeconfig is printed", async () => {
    const hooks = { apply: { before: ['echo "$HOME" $$ ${x:-y}'] }, backup: { after: ["sync"] } };
    const hosts = hostsOf({ role: "controller", hooks }, { host: "2001:db8::2", port: 2222, privateKey: keyOf("own") });
    const config = { spec: { api: { port: 7443 } } };
    const { k0sctl, run, leftovers } = await wrapper({ hosts, config, apiAddress: "2001:db8::1" });
    expect(await run("create")).toBe(k0sctl.kubeconfig);
    expect(await leftovers()).toEqual([]);

    const [call] = await k0sctl.calls();
    expect(call!.keys).toMatchObject(["shared", "own"].map((body) => ({ mode: 0o600, text: `${keyOf(body)}\n` })));
    expect(JSON.stringify([call!.env, call!.args, call!.config])).not.toContain("PRIVATE KEY");
    expect(call!.knownHosts).toBe(`203.0.113.1 ${hostKey}\n[2001:db8::2]:2222 ${hostKey}\n`);
    expect(call!.config.spec.hosts[0].hooks).toEqual(hooks);
    expect(call!.args.slice(-2)).toEqual(["--kubeconfig-api-address", "https://[2001:db8::1]:7443"]);
  });

  test("a failed apply fails with k0sctl's words, and leaves no key", async () => {
    const { k0sctl, run, leftovers } = await wrapper();
    await k0sctl.tell("fail", "host key mismatch");
    await expect(run("create")).rejects.toThrow("host key mismatch");
    expect(await leftovers()).toEqual([]);
  });

  test("a destroy resets without asking", async () => {
    const { k0sctl, run, leftovers } = await wrapper();
    await run("delete");
    expect(await k0sctl.calls()).toMatchObject([{ command: "reset", args: ["--config", "-", "--force"] }]);
    expect(await leftovers()).toEqual([]);
  });

  test("a missing or old k0sctl is named before anything is done", async () => {
    const { k0sctl, run } = await wrapper();
    await expect(run("create", "/nonexistent")).rejects.toMatchObject({ code: 127 });
    await k0sctl.tell("version", "v0.9.0");
    await expect(run("create")).rejects.toThrow("the worker has 0.9.0");
    expect(await k0sctl.calls()).toEqual([]);
    await k0sctl.tell("version", "v0.100.0");
    expect(await run("create")).toBe(k0sctl.kubeconfig);
  });
});
