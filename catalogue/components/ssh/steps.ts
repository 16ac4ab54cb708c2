import { hash } from "node:crypto";
import { Command } from "@pulumi/command/remote/command.js";
import type { remote } from "@pulumi/command/types/input.js";
import * as pulumi from "@pulumi/pulumi";
import { inputError } from "../common/fields.js";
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
    // The provider stores the whole connection as a secret. If only the key is one, some versions see a change each run.
    const connection = pulumi.secret({
      ...connectionTo(args, args),
      proxy: args.bastion && connectionTo(args.bastion, args),
    });

    let previous: Command | undefined;
    // A step runs again when any step before it has changed, so that a new config file is followed by its restart.
    let earlierSteps = digest([args.hostId ?? ""]);
    for (const step of args.steps) {
      const secretOutput = step.secretOutput === true || Object.keys(step.secretEnv ?? {}).length > 0;
      const create = interpreterOf(step);
      const stdin = scriptOf(step, args);
      const command = new Command(
        `${name}-${step.name}`,
        {
          connection,
          create,
          stdin,
          triggers: [earlierSteps],
          addPreviousOutputInEnv: false,
          logging: secretOutput ? "none" : "stdoutAndStderr",
        },
        { parent: this, dependsOn: previous, additionalSecretOutputs: secretOutput ? ["stdout", "stderr"] : [] },
      );
      if (!step.copy) this.stdout[step.name] = secretOutput ? pulumi.secret(command.stdout) : command.stdout;
      earlierSteps = digest([earlierSteps, step.name, create, stdin]);
      previous = command;
    }
    this.registerOutputs({ stdout: this.stdout });
  }
}

function connectionTo({ host, port, user, hostKey }: SshEndpoint, args: SshStepsArgs): remote.ProxyConnectionArgs {
  return {
    host,
    port,
    user,
    hostKey: checkedHostKey(hostKey),
    dialErrorLimit: args.connectAttempts ?? 10,
    privateKey: args.privateKey,
    privateKeyPassword: args.passphrase,
  };
}

/** Without a host key the provider would accept any host, so a missing one is an error. */
export function checkedHostKey(line: Text): pulumi.Output<string> {
  return pulumi.output(line).apply((text) => {
    const key = bareHostKey(text ?? "");
    if (!key) throw inputError(`hostKey ${hostKeyRule}`);
    return key;
  });
}

function digest(parts: Text[]): pulumi.Output<string> {
  return pulumi.jsonStringify(parts).apply((json) => hash("sha256", json));
}

/** The remote command that reads a step's script from standard input. */
function interpreterOf(step: SshStep): string {
  const shell = step.shell === "bash" ? "bash -o pipefail -s" : "sh -s";
  return step.sudo ? `sudo -n ${shell}` : shell;
}

function scriptOf(step: SshStep, args: SshStepsArgs): pulumi.Output<string> {
  const { copy, run } = step;
  if (run !== undefined && !copy) return scriptToRun(run, step, args);
  const script = copy && run === undefined ? scriptToCopy(copy) : undefined;
  if (script) return script;
  throw inputError(`Step "${step.name}" needs either copy, with its content, or run`);
}

/** Gives undefined if the file has no content. */
function scriptToCopy(copy: NonNullable<SshStep["copy"]>): pulumi.Output<string> | undefined {
  const secretContent = copy.secretContent === undefined ? undefined : pulumi.secret(copy.secretContent);
  const content = secretContent ?? copy.base64 ?? copy.content;
  if (content === undefined) return undefined;
  const mode = copy.mode ?? (secretContent ? "0600" : "0644");
  const isBase64 = copy.base64 !== undefined;
  return pulumi.output(content).apply((text) => copyScript({ to: copy.to, mode, isBase64, content: text }));
}

function scriptToRun(run: Text, step: SshStep, args: SshStepsArgs): pulumi.Output<string> {
  const secrets = Object.entries(step.secretEnv ?? {}).map(([key, value]) => [key, pulumi.secret(value)] as const);
  const env = { ...args.env, ...step.env, ...Object.fromEntries(secrets) };
  return pulumi
    .output({ run, env })
    .apply((known) => runScript({ ...known, unless: step.unless, path: args.path ?? [] }));
}
