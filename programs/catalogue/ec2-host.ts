import { requirePeer } from "../components/common/optional.js";
import { ec2HostSchema } from "../components/ec2/schema.js";
import { stepsShape } from "../components/ssh/schema.js";
import { defineProgram } from "../define.js";

function requireSdks(withDns: boolean): void {
  requirePeer("@pulumi/aws", "ec2-host");
  if (withDns) requirePeer("@pulumi/cloudflare", "The dns input of ec2-host");
}

export default defineProgram({
  name: "ec2-host",
  description: "An EC2 instance with generated keys and a narrow security group, set up over SSH",
  inputs: ec2HostSchema.safeExtend({ ...stepsShape, steps: stepsShape.steps.default([]) }),
  example: {
    name: "tools",
    sshFrom: ["198.51.100.7/32"],
    policyArns: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"],
    steps: [
      { name: "motd", sudo: true, copy: { to: "/etc/motd.d/stackyard", content: "Managed by Stackyard\n" } },
      { name: "install", sudo: true, run: "cloud-init status --wait\ndnf install -y git" },
      { name: "check", run: "aws s3 ls" },
    ],
  },
  plugins: ({ dns }) => ["aws", "tls", "command", ...(dns ? ["cloudflare"] : [])],
  async run({ inputs }) {
    requireSdks(inputs.dns !== undefined);
    const { Ec2Host } = await import("../components/ec2/index.js");
    const { instance, address, hostKey, privateKey, stdout } = new Ec2Host("host", inputs);
    if (inputs.dns) {
      const { DnsRecord } = await import("@pulumi/cloudflare/dnsRecord.js");
      new DnsRecord("host", { ...inputs.dns, type: "A", content: address, proxied: false });
    }
    return {
      instanceId: instance.id,
      ami: instance.ami,
      publicIp: inputs.public ? address : undefined,
      privateIp: instance.privateIp,
      user: inputs.user,
      hostKey,
      privateKey,
      stdout,
    };
  },
});
