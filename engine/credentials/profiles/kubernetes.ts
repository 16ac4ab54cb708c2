import { dirname, resolve } from "node:path";
import { currentOf, onlyContext, parseKubeconfig, secretsIn, type Kubeconfig } from "../../../kubernetes/kubeconfig.js";
import { kubeconfigFile, kubernetesProfileVariable, type Profile } from "../../../model/credentials/profiles.js";
import { messageOf } from "../../../model/errors.js";
import type { ProfileGrant, ProfileReader } from "./values.js";

type KubernetesProfile = Extract<Profile, { provider: "kubernetes" }>;

export async function kubernetesGrant(profile: KubernetesProfile, read: ProfileReader): Promise<ProfileGrant> {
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
  const { baseDir } = read.places;
  const folder = "file" in profile.kubeconfig ? dirname(resolve(baseDir, profile.kubeconfig.file)) : baseDir;
  const paths = makePathsAbsolute(config, folder);
  read.mask(...secretsIn(config));
  return {
    env: { [kubernetesProfileVariable]: read.name },
    files: { [kubeconfigFile]: JSON.stringify(config) },
    paths,
  };
}

/** A kubeconfig's relative paths start from its own folder, and the run gets a copy in another. Returns them. */
function makePathsAbsolute(config: Kubeconfig, folder: string): string[] {
  const paths: string[] = [];
  const makeAbsolute = (entry: Record<string, unknown>, key: string): void => {
    const path = entry[key];
    if (typeof path !== "string" || path === "") return;
    entry[key] = resolve(folder, path);
    paths.push(resolve(folder, path));
  };
  for (const { cluster } of config.clusters) makeAbsolute(cluster, "certificate-authority");
  for (const { user } of config.users) {
    for (const key of ["client-certificate", "client-key", "tokenFile"]) makeAbsolute(user, key);
    // A command without a slash is looked up on PATH.
    if (user.exec?.command.includes("/")) makeAbsolute(user.exec, "command");
  }
  return paths;
}
