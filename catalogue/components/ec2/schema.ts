import { z } from "zod";
import { isIpv4 } from "../common/cidr.js";
import { dnsName, ingressRules, matching, rules, slug, sshRanges } from "../common/fields.js";
import { userName } from "../ssh/schema.js";

export const ec2HostSchema = z
  .object({
    name: slug(40).describe("The instance's Name tag"),
    instanceType: matching(/^[a-z0-9-]+\.[a-z0-9-]+$/, "an instance type such as t3.small")
      .default("t3.small")
      .describe("The instance type"),
    ami: matching(/^ami-[0-9a-f]{8,17}$/, "an AMI ID")
      .optional()
      .describe("An image with cloud-init. By default the newest Amazon Linux 2023 at creation, which is then kept"),
    architecture: z.enum(["x86_64", "arm64"]).default("x86_64").describe("Of the default image, at creation"),
    user: userName.default("ec2-user").describe("The image's login user"),
    subnetId: matching(/^subnet-[0-9a-f]{8,17}$/, "a subnet ID")
      .optional()
      .describe("By default, a subnet of the default VPC"),
    public: z.boolean().default(true).describe("Give it an Elastic IP. If false, SSH goes to the private address"),
    diskGb: z.int().min(8).max(16384).default(20).describe("The size of the encrypted root volume"),
    sshFrom: sshRanges.describe("The ranges that may reach SSH. Include the workers' addresses"),
    ingress: ingressRules,
    policyArns: z
      .array(matching(/^arn:aws[a-z-]*:iam::(aws|\d{12}):policy\/[\w+=,.@/-]+$/, "a policy's ARN"))
      .max(10)
      .default([])
      .describe("Policies for the instance's role. With none, it has no role"),
    tags: z.record(z.string().min(1).max(128), z.string().max(256)).default({}).describe("AWS tags"),
    dns: z
      .object({
        zoneId: matching(/^[0-9a-f]{32}$/, "a Cloudflare zone ID"),
        name: dnsName,
        ttl: z.int().min(60).max(86400).default(300),
      })
      .optional()
      .describe("An A record in Cloudflare"),
    protect: z.boolean().default(false).describe("Refuse to delete or replace the instance"),
  })
  .superRefine(
    rules(({ sshFrom }, refuse) => {
      if (!sshFrom.some(isIpv4)) refuse(["sshFrom"], "needs an IPv4 range: the steps connect over IPv4");
    }),
  );
