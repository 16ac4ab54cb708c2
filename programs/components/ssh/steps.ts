import { createHash } from "node:crypto";
import { Command } from "@pulumi/command/remote/command.js";
import * as pulumi from "@pulumi/pulumi";
import { StackyardError } from "../../../model/errors.js";
import { bareHostKey, hostKeyRule } from "./schema.js";
import { copyScript, runScript } from "./script.js";

type Text = pulumi.Input<string>;

export interface SshEndpoint {
  host: Text;
  /** @default 22 */
  port?: number;
  /** @default "root" */
  user?: string;
  /** The host's public key, Ed25519 or ECDSA. A host that shows another is refused. */
  hostKey: Text;
}

/** Has either `copy` or `run`. The schema of `ssh-bootstrap` describes each field. */
export interface SshStep {
  name: string;
  copy?: { to: string; content?: Text; base64?: Text; secretContent?: Text; mode?: string };
  run?: Text;
  unless?: string;
  shell?: "sh" | "bash";
  sudo?: boolean;
  env?: Record<string, Text>;
  secretEnv?: Record<string, Text>;
  secretOutput?: boolean;
}

export interface SshStepsArgs extends SshEndpoint {
  privateKey: Text;
  passphrase?: Text;
  /** A jump host, which takes the same private key. */
  bastion?: SshEndpoint;
  /** Changes when the machine is replaced behind the same address and key, so that every step runs again. */
  hostId?: Text;
  /** Raise it for a host that is still booting. @default 10 */
  connectAttempts?: number;
  steps: SshStep[];
  env?: Record<string, Text>;
  path?: string[];
}

/** Copies files and runs scripts on one host, in order. Removing a step undoes nothing on the host. */
export class SshSteps extends pulumi.ComponentResource {
  /** What each `run` step printed, by name. */
  readonly stdout: Record<string, pulumi.Output<string>> = {};

  constructor(name: string, args: SshStepsArgs, options?: pulumi.ComponentResourceOptions) {
    super("stackyard:ssh:Steps", name, {}, options);
    const login = { privateKey: args.privateKey, privateKeyPassword: args.passphrase };
    const reach = ({ host, port, user, hostKey }: SshEndpoint): SshEndpoint & { dialErrorLimit: number } => ({
      host,
      port,
      user,
      hostKey: checkedHostKey(hostKey),
      dialErrorLimit: args.connectAttempts ?? 10,
      ...login,
    });
    // Secret as a whole, as the provider stores it. With only the key secret, some versions see a change on every run.
    const connection = pulumi.secret({ ...reach(args), proxy: args.bastion && reach(args.bastion) });

    let previous: Command | undefined;
    let history = digest([args.hostId ?? ""]);
    for (const step of args.steps) {
      const hidden = step.secretOutput === true || Object.keys(step.secretEnv ?? {}).length > 0;
      const create = `${step.sudo ? "sudo -n " : ""}${step.shell === "bash" ? "bash -o pipefail" : "sh"} -s`;
      const stdin = scriptOf(step, args);
      previous = new Command(
        `${name}-${step.name}`,
        {
          connection,
          create,
          stdin,
          // A step that follows a changed one runs again too: a new config file is followed by its restart.
          triggers: [history],
          addPreviousOutputInEnv: false,
          logging: hidden ? "none" : "stdoutAndStderr",
        },
        { parent: this, dependsOn: previous, additionalSecretOutputs: hidden ? ["stdout", "stderr"] : [] },
      );
      history = digest([history, step.name, create, stdin]);
      if (!step.copy) this.stdout[step.name] = hidden ? pulumi.secret(previous.stdout) : previous.stdout;
    }
    this.registerOutputs({ stdout: this.stdout });
  }
}

/** Without a host key the provider would accept any host, so a missing one is an error. */
export function checkedHostKey(line: Text): pulumi.Output<string> {
  return pulumi.output(line).apply((text) => {
    const key = bareHostKey(text ?? "");
    if (!key) throw new StackyardError("invalid_inputs", `hostKey ${hostKeyRule}`);
    return key;
  });
}

function digest(parts: Text[]): pulumi.Output<string> {
  return pulumi.jsonStringify(parts).apply((json) => createHash("sha256").update(json).digest("hex"));
}

function scriptOf(step: SshStep, { env, path = [] }: SshStepsArgs): pulumi.Output<string> {
  const { copy, run, unless } = step;
  const content =
    copy?.secretContent === undefined ? (copy?.base64 ?? copy?.content) : pulumi.secret(copy.secretContent);
  if (copy && content !== undefined && run === undefined) {
    const mode = copy.mode ?? (copy.secretContent === undefined ? "0644" : "0600");
    const file = { to: copy.to, mode, isBase64: copy.base64 !== undefined };
    return pulumi.output(content).apply((text) => copyScript({ ...file, content: text }));
  }
  if (copy || run === undefined) {
    throw new StackyardError("invalid_inputs", `Step "${step.name}" needs either copy, with its content, or run`);
  }
  const secrets = Object.entries(step.secretEnv ?? {}).map(([key, value]) => [key, pulumi.secret(value)] as const);
  const variables = { ...env, ...step.env, ...Object.fromEntries(secrets) };
  return pulumi.output({ run, env: variables }).apply((known) => runScript({ ...known, unless, path }));
}
