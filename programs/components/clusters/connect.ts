import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { Provider, type ProviderArgs } from "@pulumi/kubernetes/provider.js";
import * as pulumi from "@pulumi/pulumi";
import { StackyardError } from "../../../model/errors.js";
import { kubernetesProfileVariable } from "../../../model/profiles.js";
import { kubeconfigProblem } from "./kubeconfig.js";
import { clusterKey, clusterSchema, type ClusterChoice } from "./schema.js";
import { selectKubeconfig } from "./select.js";

export interface ClusterConnection {
  /** Pass it to every Kubernetes resource. */
  provider: Provider;
  /** The plain text, for reading the cluster from the program. Never put it in a resource or an output. */
  kubeconfig: string;
}

type ProviderOptions = Omit<ProviderArgs, "kubeconfig">;

/**
 * A provider for a kubeconfig that the program holds. While `clusterIdentifier` stays the same, a new address or CA
 * updates the provider in place; without one, it would replace every object.
 */
export function providerFromKubeconfig(
  name: string,
  args: ProviderOptions & { kubeconfig: pulumi.Input<string>; clusterIdentifier: pulumi.Input<string> },
  options?: pulumi.ResourceOptions,
): Provider {
  const kubeconfig = pulumi.secret(args.kubeconfig).apply((text) => {
    const problem = kubeconfigProblem(text ?? "");
    if (problem) throw new StackyardError("invalid_inputs", `Cannot reach the cluster of "${name}": ${problem}`);
    return text;
  });
  return new Provider(name, { ...args, kubeconfig }, options);
}

/** Finds the chosen cluster, and fails before any of its objects is declared when there is no such cluster. */
export async function connectCluster(
  name: string,
  cluster: ClusterChoice,
  args: ProviderOptions = {},
  options: pulumi.ResourceOptions = {},
): Promise<ClusterConnection> {
  const choice = clusterSchema.parse(cluster);
  const shared = { ...args, deleteUnreachable: choice.deleteUnreachable ?? args.deleteUnreachable };
  if (!choice.stack) {
    const kubeconfig = await profileKubeconfig(choice.profile);
    // No kubeconfig in its inputs, so none in state: each run reads the profile's present one.
    const provider = new Provider(name, { clusterIdentifier: `profile:${choice.profile}`, ...shared }, options);
    return { provider, kubeconfig };
  }

  const stack = choice.stack.split("/").length === 3 ? choice.stack : `${pulumi.getOrganization()}/${choice.stack}`;
  const reference = new pulumi.StackReference(`${name}-cluster`, { name: stack }, { parent: options.parent });
  const [single, kubeconfigs, clusters] = await Promise.all(
    ["kubeconfig", "kubeconfigs", "clusters"].map(async (output): Promise<unknown> => {
      const details = await reference.getOutputDetails(output);
      return details.secretValue ?? details.value;
    }),
  );
  const kubeconfig = selectKubeconfig(choice, { kubeconfig: single, kubeconfigs, clusters });
  const { provider, region } = choice;
  const place = provider && region ? `#${clusterKey({ provider, region })}` : "";
  const clusterIdentifier = stack.split("/").slice(1).join("/") + place;
  return { provider: providerFromKubeconfig(name, { clusterIdentifier, ...shared, kubeconfig }, options), kubeconfig };
}

async function profileKubeconfig(profile: string | undefined): Promise<string> {
  if (process.env[kubernetesProfileVariable] !== profile) {
    const message = `This run has no Kubernetes profile "${profile}". Name it in the request's profiles (--profile)`;
    throw new StackyardError("credentials", message);
  }
  if (process.env.KUBECONFIG) {
    throw new StackyardError("credentials", `KUBECONFIG is set for this run, and would hide the profile "${profile}"`);
  }
  return readFile(join(homedir(), ".kube", "config"), "utf8");
}
