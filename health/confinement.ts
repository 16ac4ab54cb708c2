// A program chooses its provider's kubeconfig, and a kubeconfig can name files to read and a command to run. The gate
// runs in the worker, so where runs have a sandbox, it must do neither beyond what the run itself could.

import type { Current } from "../kubernetes/kubeconfig.js";

export interface Confinement {
  mayRead(file: string): boolean;
  /** What goes before a command. */
  wrapper: string[];
}

const fileFields: string[] = ["tokenFile", "token-file", "client-certificate", "client-key", "certificate-authority"];

export function requireReadable(confinement: Confinement | undefined, file: string): void {
  if (confinement && !confinement.mayRead(file))
    throw new Error(`its kubeconfig needs ${file}, which is outside the sandbox`);
}

export function confine(current: Current, confinement: Confinement | undefined): Current {
  if (!confinement) return current;
  const { exec, "auth-provider": authProvider, ...user } = current.user?.user ?? {};
  const fields: Record<string, unknown> = { ...current.cluster.cluster, ...user };
  for (const field of fileFields) if (fields[field]) requireReadable(confinement, fields[field] as string);
  // The client library has an auth provider read files and run commands that its config names.
  if (authProvider) throw new Error("its kubeconfig has an auth-provider, which a sandbox cannot hold. Use `exec`");
  if (!current.user || !exec) return current;

  // The plugin's variables are set inside. Outside, one such as LD_PRELOAD would reach the sandbox's launcher.
  const variables = exec.env.map(({ name, value }) => `${name}=${value}`);
  const [command = "", ...args] = [
    ...confinement.wrapper,
    "/usr/bin/env",
    "--",
    ...variables,
    exec.command,
    ...exec.args,
  ];
  return { ...current, user: { ...current.user, user: { ...user, exec: { ...exec, command, args, env: [] } } } };
}
