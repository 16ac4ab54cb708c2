import { expect, test } from "vitest";
import { parse } from "yaml";
import ec2 from "../../../catalogue/programs/ec2-host.js";
import { declare, isSecret } from "./support/mocks.js";

test("the instance requires IMDSv2, and only SSH from the given range comes in", async () => {
  const run = await declare(ec2);
  const group = run.one("SecurityGroup");
  expect(run.one("Instance").inputs).toMatchObject({
    metadataOptions: { httpTokens: "required", httpPutResponseHopLimit: 1 },
    rootBlockDevice: { encrypted: true },
    vpcSecurityGroupIds: [group.id],
    keyName: run.one("KeyPair").state.keyName,
    iamInstanceProfile: run.one("InstanceProfile").state.name,
  });
  expect(group.inputs.ingress).toEqual([
    { protocol: "tcp", fromPort: 22, toPort: 22, cidrBlocks: ["198.51.100.7/32"], ipv6CidrBlocks: [] },
  ]);
  expect(run.waits(run.one("Instance"), run.one("RolePolicyAttachment"))).toBe(true);
});

test("the steps run in order, and accept only the host key that the instance was given", async () => {
  const run = await declare(ec2);
  const [login, host] = ["host-login", "host-host"].map((name) => run.one("PrivateKey", name).state);
  const { userData } = run.one("Instance").inputs;
  expect(userData).toMatch(/^#cloud-config\n/);
  expect(parse(userData).ssh_keys).toEqual({
    ed25519_private: host!.privateKeyOpenssh,
    ed25519_public: host!.publicKeyOpenssh,
  });
  expect(run.one("KeyPair").inputs.publicKey).toBe(login!.publicKeyOpenssh);

  const steps = ["motd", "install", "check"].map((name) => run.one("Command", `host-${name}`));
  for (const [index, step] of steps.entries()) {
    expect(isSecret(step.marked.connection)).toBe(true);
    expect(step.inputs.connection).toMatchObject({
      host: "203.0.113.5",
      user: "ec2-user",
      hostKey: host!.publicKeyOpenssh.trim(),
      privateKey: login!.privateKeyOpenssh,
    });
    expect(step.options.ignorechangesList).toEqual([]);
    expect(run.waits(step, steps[index - 1] ?? run.one("Instance"))).toBe(true);
  }
  expect(run.outputs).toMatchObject({ instanceId: run.one("Instance").id, publicIp: "203.0.113.5" });
  expect(Object.keys(run.outputs.stdout)).toEqual(["install", "check"]);
  expect(run.secretOutputs).toEqual(["privateKey"]);
  expect(run.clear).not.toContain("PRIVATE KEY");
});

test("a new release of the default image replaces nothing, but another named image does", async () => {
  const [found, named] = [await declare(ec2), await declare(ec2, { inputs: { ami: "ami-00000000" } })];
  expect(found.one("Instance")).toMatchObject({
    inputs: { ami: "ami-0123456789abcdef0" },
    options: { ignorechangesList: ["ami"] },
  });
  expect(named.one("Instance")).toMatchObject({ inputs: { ami: "ami-00000000" }, options: { ignorechangesList: [] } });
});

test("a private host has no public address and no role, and its record follows it", async () => {
  const dns = { zoneId: "0".repeat(32), name: "tools.example.com" };
  const ingress = [{ port: 443, from: ["10.0.0.0/8", "fd00::/8"] }];
  const run = await declare(ec2, {
    inputs: { public: false, subnetId: "subnet-00000000", policyArns: [], dns, ingress },
  });
  expect([...run.all("Eip"), ...run.all("Role")]).toEqual([]);
  expect(run.one("SecurityGroup").inputs).toMatchObject({
    vpcId: "vpc-of-subnet-00000000",
    ingress: [{ fromPort: 22 }, { fromPort: 443, cidrBlocks: ["10.0.0.0/8"], ipv6CidrBlocks: ["fd00::/8"] }],
  });
  expect(run.one("DnsRecord").inputs).toMatchObject({ ...dns, type: "A", ttl: 300, content: "172.31.0.5" });
  expect(run.one("Command", "host-check").inputs.connection.host).toBe("172.31.0.5");
});
