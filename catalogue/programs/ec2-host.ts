import { defineProgram } from "../../programs/define.js";
import { rules } from "../components/common/fields.js";
import { missingPeer } from "../components/common/optional.js";
import { ec2HostSchema } from "../components/ec2/schema.js";
import { stepsShape } from "../components/ssh/schema.js";

const inputs = ec2HostSchema.safeExtend({ ...stepsShape, steps: stepsShape.steps.default([]) }).superRefine(
  // The packages are checked with the inputs, so that a request is refused before any plugin is downloaded for it.
  rules(({ dns }, refuse) => {
    const awsProblem = missingPeer("@pulumi/aws", 7);
    if (awsProblem) refuse([], `ec2-host ${awsProblem}`);
    const cloudflareProblem = dns && missingPeer("@pulumi/cloudflare", 6);
    if (cloudflareProblem) refuse(["dns"], cloudflareProblem);
  }),
);

export default defineProgram({
  name: "ec2-host",
  description: "An EC2 instance with generated keys and a narrow security group, set up over SSH",
  inputs,
  example: {
    name: "tools",
    sshFrom: ["198.51.100.7/32"],
    policyArns: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"],
    steps: [
      { name: "motd", sudo: true, copy: { to: "/etc/motd.d/stackyard", content: "Managed by Stackyard\n" } },
      { name: "install", sudo: true, run: "dnf install -y git" },
      { name: "check", run: "aws s3 ls" },
    ],
  },
  plugins: ({ dns }) => ["aws", "tls", "command", ...(dns ? ["cloudflare"] : [])],
  async run({ inputs }) {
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
