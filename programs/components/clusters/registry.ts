import * as pulumi from "@pulumi/pulumi";
import { messageOf, StackyardError } from "../../../model/errors.js";
import { findCluster } from "./connect.js";
import { hostAccessIn, onlyContext, parseKubeconfig, type Kubeconfig } from "./kubeconfig.js";
import { plainValue } from "./plain.js";
import type { RegistryInputs } from "./registry-schema.js";
import { clusterKey } from "./schema.js";

/** The operator's consent to kubeconfigs that run commands or read files. A profile sets it, so tokens can be limited. */
const trustVariable = "STACKYARD_TRUST_KUBECONFIGS";

export interface RegistryOutputs {
  clusters: string[];
  kubeconfigs: pulumi.Output<Record<string, string>>;
}

/** Gives the stack outputs that `findCluster` reads. */
export async function publishClusters(
  inputs: RegistryInputs,
  secrets: Record<string, pulumi.Input<string>>,
): Promise<RegistryOutputs> {
  const entries = await Promise.all(
    inputs.clusters.map(async (entry): Promise<[string, string]> => {
      const key = clusterKey(entry);
      const refuse = (problem: string): Error => new StackyardError("invalid_inputs", `Cluster ${key}: ${problem}`);
      const supplied = entry.secret && Object.hasOwn(secrets, entry.secret) ? secrets[entry.secret] : undefined;
      if (entry.secret && !supplied) {
        throw refuse(
          `the request has no secret "${entry.secret}" (it has: ${Object.keys(secrets).join(", ") || "none"})`,
        );
      }
      const text = supplied ? await plainValue(supplied) : (await findCluster(key, { stack: entry.stack })).kubeconfig;
      let config: Kubeconfig;
      try {
        config = onlyContext(parseKubeconfig(text), entry.context);
      } catch (error) {
        throw refuse(messageOf(error));
      }
      // Whoever may send a request would otherwise run any command on the worker, or send its files to any server.
      const access = supplied && process.env[trustVariable] !== "true" ? hostAccessIn(config) : [];
      if (access.length > 0) {
        throw refuse(
          `its kubeconfig uses the worker's commands or files (${access.join(", ")}). Inline files with ` +
            `"kubectl config view --minify --flatten". For a credential plugin, use a profile that sets ${trustVariable}=true`,
        );
      }
      return [key, JSON.stringify(config)];
    }),
  );
  return { clusters: entries.map(([key]) => key).sort(), kubeconfigs: pulumi.secret(Object.fromEntries(entries)) };
}
