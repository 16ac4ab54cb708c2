import type * as pulumi from "@pulumi/pulumi";
import { StackyardError } from "../../../model/errors.js";
import { findCluster } from "../clusters/connect.js";
import { ownership, type Stamped } from "../clusters/owner.js";
import { loadCloudflare } from "./dns.js";
import type { TenantInputs } from "./schema.js";
import { TenantService } from "./service.js";

export interface TenantOutputs {
  namespace: pulumi.Output<string>;
  service: pulumi.Output<string>;
  url?: string;
  credentials: pulumi.Output<Record<string, string>>;
}

/** The whole of the tenant-service program. `inputs` is what `tenantSchema.parse` gives. */
export async function deployTenant(
  inputs: TenantInputs,
  secrets: Record<string, pulumi.Input<string>> = {},
): Promise<TenantOutputs> {
  const { cluster: choice, dns, ...spec } = inputs;
  const hidden = Object.keys(secrets).find((name) =>
    Object.hasOwn({ ...spec.env, ...spec.externalSecret?.data }, name),
  );
  if (hidden)
    throw new StackyardError("invalid_inputs", `${hidden} is a secret, and is also set by env or externalSecret`);
  const declareRecord = dns && (await loadCloudflare());

  // Resources are named after the namespace. Named after the tenant, a rename that kept the namespace would delete it.
  const namespace = spec.namespace ?? spec.tenant;
  const cluster = await findCluster(namespace, choice);
  const live = await cluster.read(async (reader) => {
    const kinds = [
      spec.rollout && { apiVersion: "argoproj.io/v1alpha1", kind: "Rollout" },
      spec.externalSecret && {
        apiVersion: `external-secrets.io/${spec.externalSecret.version}`,
        kind: "ExternalSecret",
      },
    ];
    for (const kind of kinds) {
      if (!kind || (await reader.discover(kind))) continue;
      const message = `The cluster does not serve ${kind.kind} as ${kind.apiVersion}. Install its controller first`;
      throw new StackyardError("invalid_inputs", message);
    }
    return reader.get<Stamped>({ apiVersion: "v1", kind: "Namespace", name: namespace });
  });

  const { stack, owner, clusterIdentifier, annotations } = ownership(live, cluster.identifier);
  if (live && owner !== stack) {
    // Taking it over would let this stack's destroy delete someone else's namespace.
    const message = owner
      ? `The namespace ${namespace} belongs to the stack ${owner}`
      : `The namespace ${namespace} already exists. To hand it to this stack, whose destroy will delete it, run ` +
        `"kubectl annotate namespace ${namespace} stackyard.dev/stack=${stack}"`;
    throw new StackyardError("invalid_inputs", message);
  }

  // Everything in the namespace is this stack's, so a resumed update may take over what a cut-off one made.
  const provider = cluster.provider({ clusterIdentifier, enableSecretMutable: true, upsertExistingObjects: true });
  const service = new TenantService(namespace, { ...spec, provider, secrets, namespaceAnnotations: annotations });

  const { ingress } = spec;
  const recordName = dns?.name ?? ingress?.host;
  if (dns && recordName) declareRecord?.("dns", { ...dns, name: recordName });
  return {
    namespace: service.namespace,
    service: service.service,
    url: ingress && `${ingress.tlsSecretName ? "https" : "http"}://${ingress.host}${ingress.path}`,
    credentials: service.credentials,
  };
}
