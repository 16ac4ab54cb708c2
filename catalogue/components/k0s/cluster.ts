import { Command } from "@pulumi/command/local/command.js";
import * as pulumi from "@pulumi/pulumi";
import { RandomId } from "@pulumi/random/randomId.js";
import { z } from "zod";
import type { JsonObject } from "../../../model/json.js";
import { checked, inputError, rules } from "../common/fields.js";
import { protectedChild } from "../common/protection.js";
import { escapeDollars } from "../common/shell.js";
import { checkedHostKey, type SshEndpoint } from "../ssh/steps.js";
import { checkNodes, k0sClusterSchema, nodeShape } from "./schema.js";
import { apiUrl, k0sctlSpec, knownHosts, type SpecSettings } from "./spec.js";
import { applyScript, resetScript } from "./wrapper.js";

type Text = pulumi.Input<string>;

export interface K0sHost extends SshEndpoint, z.input<z.ZodObject<typeof nodeShape>> {
  privateKey?: Text;
  hostname?: Text;
  privateAddress?: Text;
  /** Changes when the machine is replaced behind the same address, so that k0s is installed on the new one. */
  id?: Text;
}

// The arguments that can never be Outputs, and so can be checked at once.
const { name: _name, hosts: _hosts, config: _config, apiAddress: _address, ...plainShape } = k0sClusterSchema.shape;
const plainSchema = z.object({ ...plainShape, hosts: z.array(z.object(nodeShape)).superRefine(rules(checkNodes)) });

export interface K0sClusterArgs extends Omit<z.input<typeof plainSchema>, "hosts"> {
  name?: Text;
  hosts: K0sHost[];
  /** Logs in to each host that has no key of its own. */
  privateKey?: Text;
  config?: pulumi.Input<JsonObject>;
  apiAddress?: Text;
}

/** k0s on existing machines. Needs k0sctl on the worker's PATH. */
export class K0sCluster extends pulumi.ComponentResource {
  readonly name: pulumi.Output<string>;
  readonly kubeconfig: pulumi.Output<string>;
  /** k0sctl's document. It holds no key. */
  readonly spec: pulumi.Output<object>;
  readonly kubeletDir: string;

  constructor(name: string, args: K0sClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const plain = checked(`K0sCluster "${name}"`, plainSchema, args);
    super("stackyard:k0s:Cluster", name, {}, options);
    const protection = protectedChild(this, plain.protect);
    this.name = pulumi.output(args.name ?? new RandomId(name, { byteLength: 3 }, protection).hex);
    this.kubeletDir = plain.kubeletDir;

    const keys = loginKeys(args);
    const hosts = args.hosts.map((host, index) => ({
      ...plain.hosts[index],
      host: host.host,
      port: host.port ?? 22,
      user: host.user ?? "root",
      hostKey: checkedHostKey(host.hostKey),
      key: keyName(host, index),
      hostname: host.hostname,
      privateAddress: host.privateAddress,
    }));
    // Pulumi's types cannot unwrap the recursive JSON type of `config`.
    const given: unknown = { ...plain, name: this.name, hosts, config: args.config, apiAddress: args.apiAddress };
    const settings = pulumi.output(given) as pulumi.Output<SpecSettings>;
    this.spec = settings.apply(k0sctlSpec);

    // There are no `triggers`, because they replace the command, and its delete script resets the cluster. When an
    // input changes, the provider runs the create script again in place.
    const command = new Command(
      name,
      {
        create: applyScript,
        delete: plain.resetOnDestroy ? resetScript : undefined,
        // k0sctl reads YAML. JSON is valid YAML in which "on" and "010" are sure to stay strings.
        stdin: this.spec.apply((spec) => escapeDollars(JSON.stringify(spec, null, 2))),
        environment: pulumi.secret({
          K0S_KEYS: [...keys.keys()].join(" "),
          ...Object.fromEntries([...keys].map(([key, value]) => [`K0S_KEY_${key}`, value])),
          K0S_KNOWN_HOSTS: settings.apply(knownHosts),
          K0S_API_URL: settings.apply(apiUrl),
          K0S_REVISION: pulumi.jsonStringify([plain.revision, ...args.hosts.flatMap((host) => host.id ?? [])]),
        }),
        addPreviousOutputInEnv: false,
        logging: "stderr",
      },
      { ...protection, additionalSecretOutputs: ["stdout", "environment"] },
    );
    this.kubeconfig = pulumi.secret(command.stdout);
    this.registerOutputs({ name: this.name, kubeconfig: this.kubeconfig });
  }
}

/** The name of the file in which the wrapper script keeps a host's login key. */
function keyName(host: K0sHost, index: number): string {
  return host.privateKey ? `host${index}` : "default";
}

/** The login keys that the hosts use, by `keyName`. */
function loginKeys(args: K0sClusterArgs): Map<string, Text> {
  const keys = new Map<string, Text>();
  for (const [index, host] of args.hosts.entries()) {
    const privateKey = host.privateKey || args.privateKey;
    if (!privateKey)
      throw inputError(`hosts.${index} has no login key: give it a privateKey, or give the secret privateKey`);
    keys.set(keyName(host, index), privateKey);
  }
  return keys;
}
