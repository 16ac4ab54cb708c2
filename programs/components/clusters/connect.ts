import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { Provider, type ProviderArgs } from "@pulumi/kubernetes/provider.js";
import * as pulumi from "@pulumi/pulumi";
import { StackyardError } from "../../../model/errors.js";
import { kubernetesProfileVariable } from "../../../model/profiles.js";
import { currentOf, kubeconfigProblem, parseKubeconfig } from "./kubeconfig.js";
import { ClusterReader } from "./reader.js";
import { clusterKey, clusterSchema, type ClusterChoice } from "./schema.js";
import { selectKubeconfig } from "./select.js";

export interface ClusterConnection {
  /** Pass it to every Kubernetes resource. */
  provider: Provider;
  /** The plain text, for reading the cluster from the program. Never put it in a resource or an output. */
  kubeconfig: string;
}

type ProviderOptions = Omit<ProviderArgs, "kubeconfig" | "clusterIdentifier"> & {
  clusterIdentifier?: pulumi.Input<string>;
};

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

/** A cluster that was found, and has no provider yet. */
export interface FoundCluster {
  kubeconfig: string;
  /** Names the choice, as the provider's default `clusterIdentifier`. */
  identifier: string;
  provider(args?: ProviderOptions): Provider;
  /** Reads the cluster while the program runs, which finds what Pulumi cannot ask for: an object that may be absent. */
  read<T>(use: (reader: ClusterReader) => Promise<T>): Promise<T>;
}

/** Finds the chosen cluster, and fails before any of its objects is declared when there is no such cluster. */
export async function findCluster(
  name: string,
  cluster: ClusterChoice,
  options: pulumi.ResourceOptions = {},
): Promise<FoundCluster> {
  const choice = clusterSchema.parse(cluster);
  const { kubeconfig, identifier } = choice.stack
    ? await stackKubeconfig(name, { ...choice, stack: choice.stack }, options)
    : { kubeconfig: await profileKubeconfig(choice.profile), identifier: `profile:${choice.profile}` };
  return {
    kubeconfig,
    identifier,
    provider(args) {
      const all = { ...args, clusterIdentifier: args?.clusterIdentifier ?? identifier };
      // A profile's kubeconfig stays out of the inputs, and so out of state: each run reads the present one.
      return choice.stack
        ? providerFromKubeconfig(name, { ...all, kubeconfig }, options)
        : new Provider(name, all, options);
    },
    async read(use) {
      const reader = new ClusterReader(currentOf(parseKubeconfig(kubeconfig)), { env: process.env, files: {} });
      try {
        return await use(reader);
      } finally {
        reader.close();
      }
    },
  };
}

/** `findCluster` and its provider in one step. */
export async function connectCluster(
  name: string,
  cluster: ClusterChoice,
  args: ProviderOptions = {},
  options: pulumi.ResourceOptions = {},
): Promise<ClusterConnection> {
  const found = await findCluster(name, cluster, options);
  return { provider: found.provider(args), kubeconfig: found.kubeconfig };
}

async function stackKubeconfig(
  name: string,
  choice: ClusterChoice & { stack: string },
  { parent }: pulumi.ResourceOptions,
): Promise<{ kubeconfig: string; identifier: string }> {
  const stack = choice.stack.split("/").length === 3 ? choice.stack : `${pulumi.getOrganization()}/${choice.stack}`;
  const reference = new pulumi.StackReference(`${name}-cluster`, { name: stack }, { parent });
  const [kubeconfig, kubeconfigs, clusters] = await Promise.all(
    ["kubeconfig", "kubeconfigs", "clusters"].map(async (output): Promise<unknown> => {
      const details = await reference.getOutputDetails(output);
      return details.secretValue ?? details.value;
    }),
  );
  const { provider, region } = choice;
  const place = provider && region ? `#${clusterKey({ provider, region })}` : "";
  return {
    kubeconfig: selectKubeconfig(choice, { kubeconfig, kubeconfigs, clusters }),
    identifier: stack.split("/").slice(1).join("/") + place,
  };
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
