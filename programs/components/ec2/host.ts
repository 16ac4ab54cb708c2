import { Eip } from "@pulumi/aws/ec2/eip.js";
import { getAmiOutput } from "@pulumi/aws/ec2/getAmi.js";
import { getSubnetOutput } from "@pulumi/aws/ec2/getSubnet.js";
import { Instance } from "@pulumi/aws/ec2/instance.js";
import { KeyPair } from "@pulumi/aws/ec2/keyPair.js";
import { SecurityGroup } from "@pulumi/aws/ec2/securityGroup.js";
import { InstanceProfile } from "@pulumi/aws/iam/instanceProfile.js";
import { Role } from "@pulumi/aws/iam/role.js";
import { RolePolicyAttachment } from "@pulumi/aws/iam/rolePolicyAttachment.js";
import * as pulumi from "@pulumi/pulumi";
import { PrivateKey } from "@pulumi/tls/privateKey.js";
import type { z } from "zod";
import { isIpv4 } from "../common/cidr.js";
import { hostKeyUserData } from "../common/cloud-init.js";
import { checked } from "../common/fields.js";
import { checkedHostKey, SshSteps, type SshStepsArgs } from "../ssh/steps.js";
import { ec2HostSchema } from "./schema.js";

export type Ec2HostArgs = Omit<z.input<typeof ec2HostSchema>, "dns"> &
  Partial<Pick<SshStepsArgs, "steps" | "env" | "path">>;

type Settings = z.output<typeof ec2HostSchema>;

/** An EC2 instance with generated keys, set up over SSH. */
export class Ec2Host extends pulumi.ComponentResource {
  readonly instance: Instance;
  /** The Elastic IP, or the private address of a host that is not public. */
  readonly address: pulumi.Output<string>;
  readonly hostKey: pulumi.Output<string>;
  readonly privateKey: pulumi.Output<string>;
  readonly stdout: Record<string, pulumi.Output<string>>;

  constructor(name: string, args: Ec2HostArgs, options?: pulumi.ComponentResourceOptions) {
    const settings = checked(`Ec2Host "${name}"`, ec2HostSchema, args);
    super("stackyard:ec2:Host", name, {}, options);
    const child = { parent: this };
    const kept = { ...child, protect: settings.protect || undefined };
    const { subnetId } = settings;
    const tags = { ...settings.tags, Name: settings.name };

    const loginKey = new PrivateKey(`${name}-login`, { algorithm: "ED25519" }, child);
    const hostKey = new PrivateKey(`${name}-host`, { algorithm: "ED25519" }, child);
    const keyPair = new KeyPair(name, { publicKey: loginKey.publicKeyOpenssh, tags }, child);
    const group = new SecurityGroup(
      name,
      {
        vpcId: subnetId && getSubnetOutput({ id: subnetId }, child).vpcId,
        ingress: [{ port: 22, protocol: "tcp", from: settings.sshFrom }, ...settings.ingress].map((rule) => ({
          protocol: rule.protocol,
          fromPort: rule.port,
          toPort: rule.port,
          cidrBlocks: rule.from.filter(isIpv4),
          ipv6CidrBlocks: rule.from.filter((range) => !isIpv4(range)),
        })),
        egress: [{ protocol: "-1", fromPort: 0, toPort: 0, cidrBlocks: ["0.0.0.0/0"], ipv6CidrBlocks: ["::/0"] }],
        tags,
      },
      child,
    );

    this.instance = new Instance(
      name,
      {
        ami: settings.ami ?? this.newestImage(settings),
        instanceType: settings.instanceType,
        subnetId,
        associatePublicIpAddress: settings.public,
        vpcSecurityGroupIds: [group.id],
        keyName: keyPair.keyName,
        iamInstanceProfile: this.profile(name, settings)?.name,
        metadataOptions: { httpEndpoint: "enabled", httpTokens: "required", httpPutResponseHopLimit: 1 },
        rootBlockDevice: { volumeType: "gp3", volumeSize: settings.diskGb, encrypted: true },
        userData: hostKeyUserData(hostKey),
        userDataReplaceOnChange: true,
        tags,
      },
      {
        ...kept,
        additionalSecretOutputs: ["userData"],
        // Amazon's next release must not replace a running host. An AMI that the user names does.
        ignoreChanges: settings.ami ? [] : ["ami"],
      },
    );
    // The automatic address changes whenever the instance stops, as it does for a new instance type.
    const fixed = settings.public
      ? new Eip(name, { instance: this.instance.id, domain: "vpc", tags }, kept)
      : undefined;

    this.address = fixed?.publicIp ?? this.instance.privateIp;
    this.hostKey = checkedHostKey(hostKey.publicKeyOpenssh);
    this.privateKey = pulumi.secret(loginKey.privateKeyOpenssh);
    const { address: host, privateKey } = this;
    const login = { host, user: settings.user, hostKey: this.hostKey, privateKey, connectAttempts: 60 };
    const steps = { steps: args.steps ?? [], env: args.env, path: args.path };
    this.stdout = new SshSteps(name, { ...login, ...steps, hostId: this.instance.id }, child).stdout;
    this.registerOutputs({ address: this.address });
  }

  private newestImage({ architecture }: Settings): pulumi.Output<string> {
    const filters = [{ name: "name", values: [`al2023-ami-2023.*-${architecture}`] }];
    return getAmiOutput({ owners: ["amazon"], mostRecent: true, filters }, { parent: this }).id;
  }

  private profile(name: string, { policyArns, tags }: Settings): InstanceProfile | undefined {
    if (policyArns.length === 0) return undefined;
    const trust = { Effect: "Allow", Action: "sts:AssumeRole", Principal: { Service: "ec2.amazonaws.com" } };
    const assumeRolePolicy = JSON.stringify({ Version: "2012-10-17", Statement: [trust] });
    const role = new Role(name, { assumeRolePolicy, tags }, { parent: this });
    const attachments = [...new Set(policyArns)].map(
      (policyArn) =>
        new RolePolicyAttachment(
          `${name}-${policyArn.split(":").slice(4).join("/")}`,
          { role: role.name, policyArn },
          { parent: this },
        ),
    );
    return new InstanceProfile(name, { role: role.name, tags }, { parent: this, dependsOn: attachments });
  }
}
