import { readFile } from "node:fs/promises";
import { delimiter, isAbsolute } from "node:path";
import type { Surroundings } from "../kubernetes/exec.js";
import { currentOf, parseKubeconfig } from "../kubernetes/kubeconfig.js";
import { ClusterReader } from "../kubernetes/reader.js";
import { kubeconfigFile } from "../model/credentials/profiles.js";
import { confine, requireReadable, type Confinement } from "./confinement.js";
import type { ProviderSettings } from "./targets.js";

/** Finds the cluster by the same rules as the provider did. The worker's own kubeconfig is never used. */
export async function openCluster(
  provider: ProviderSettings | undefined,
  run: Surroundings,
  confinement?: Confinement,
): Promise<ClusterReader> {
  if (!provider) throw new Error("its provider is not in the stack's state");
  const config = parseKubeconfig(await kubeconfigOf(provider, run, confinement));
  return new ClusterReader(confine(currentOf(config, provider), confinement), run);
}

async function kubeconfigOf(
  { kubeconfig }: ProviderSettings,
  { env, files }: Surroundings,
  confinement?: Confinement,
): Promise<string> {
  if (kubeconfig && typeof kubeconfig === "object") return JSON.stringify(kubeconfig);
  const isYamlOrJson = kubeconfig && /\n|^\s*\{/.test(kubeconfig);
  if (isYamlOrJson) return kubeconfig;

  // Any other text is a path, which the stack or a profile gave.
  const path = kubeconfig || env.KUBECONFIG;
  if (path) {
    requireReadable(confinement, path);
    if (isAbsolute(path) && !path.includes(delimiter)) return readFile(path, "utf8");
    throw new Error("its provider's kubeconfig must be a kubeconfig's text, or one absolute path");
  }
  const fromProfile = files[kubeconfigFile];
  if (!fromProfile) throw new Error("its provider has no kubeconfig, and the deployment has no Kubernetes profile");
  return fromProfile;
}
