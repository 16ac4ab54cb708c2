import { readFile } from "node:fs/promises";
import { delimiter, isAbsolute } from "node:path";
import { kubeconfigFile } from "../../model/profiles.js";
import { currentOf, parseKubeconfig } from "../../programs/components/clusters/kubeconfig.js";
import { ClusterReader, type Surroundings } from "../../programs/components/clusters/reader.js";
import type { ProviderSettings } from "./targets.js";

/** Reaches the cluster that the provider did, by the same rules. The worker's own kubeconfig plays no part. */
export async function openCluster(provider: ProviderSettings | undefined, run: Surroundings): Promise<ClusterReader> {
  if (!provider) throw new Error("its provider is not in the stack's state");
  const config = parseKubeconfig(await kubeconfigOf(provider, run));
  return new ClusterReader(currentOf(config, provider), run);
}

async function kubeconfigOf({ kubeconfig }: ProviderSettings, { env, files }: Surroundings): Promise<string> {
  if (kubeconfig && typeof kubeconfig === "object") return JSON.stringify(kubeconfig);
  if (kubeconfig && /\n|^\s*\{/.test(kubeconfig)) return kubeconfig;

  // What is left is a path, which the stack or a profile named.
  const path = kubeconfig || env.KUBECONFIG;
  if (path && isAbsolute(path) && !path.includes(delimiter)) return readFile(path, "utf8");
  if (path) throw new Error("its provider's kubeconfig must be a kubeconfig's text, or one absolute path");
  const fromProfile = files[kubeconfigFile];
  if (!fromProfile) throw new Error("its provider has no kubeconfig, and the deployment has no Kubernetes profile");
  return fromProfile;
}
