import { dirname, resolve } from "node:path";
import { messageOf } from "../../model/errors.js";
import { kubeconfigFile, kubernetesProfileVariable, type Profile } from "../../model/profiles.js";
import {
  currentOf,
  onlyContext,
  parseKubeconfig,
  secretsIn,
  type Kubeconfig,
} from "../../programs/components/clusters/kubeconfig.js";
import type { Grant, ProfileReader } from "./values.js";

type KubernetesProfile = Extract<Profile, { provider: "kubernetes" }>;

export async function kubernetesGrant(profile: KubernetesProfile, read: ProfileReader): Promise<Grant> {
  const text = await read.secret("kubeconfig", profile.kubeconfig);
  const contextName = await read.text("context", profile.context);
  const namespace = await read.text("namespace", profile.namespace);
  let config: Kubeconfig;
  try {
    config = parseKubeconfig(text);
    if (contextName) config = onlyContext(config, contextName);
    const { context } = currentOf(config);
    if (namespace) context.context.namespace = namespace;
  } catch (error) {
    throw read.error("kubeconfig", messageOf(error));
  }
  anchorPaths(config, "file" in profile.kubeconfig ? dirname(read.pathOf(profile.kubeconfig)) : read.options.baseDir);
  read.mask(...secretsIn(config));
  return { env: { [kubernetesProfileVariable]: read.name }, files: { [kubeconfigFile]: JSON.stringify(config) } };
}

/** A kubeconfig's relative paths start from its own folder, and the run gets a copy in another. */
function anchorPaths(config: Kubeconfig, folder: string): void {
  const anchor = (entry: Record<string, unknown>, ...keys: string[]): void => {
    for (const key of keys) if (typeof entry[key] === "string" && entry[key]) entry[key] = resolve(folder, entry[key]);
  };
  for (const { cluster } of config.clusters) anchor(cluster, "certificate-authority");
  for (const { user } of config.users) {
    anchor(user, "client-certificate", "client-key", "tokenFile");
    if (user.exec?.command.includes("/")) anchor(user.exec, "command");
  }
}
