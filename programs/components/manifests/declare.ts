import { getVersion } from "@pulumi/kubernetes/utilities.js";
import * as pulumi from "@pulumi/pulumi";
import { definedBy, groupOf, keyOf, type Plan, type Planned } from "./plan.js";
import type { InstallInputs, Manifest } from "./schema.js";

/** What a Pod needs in its namespace before it can start. */
const prerequisites = new Set(["ConfigMap", "Secret", "ServiceAccount"]);
/** These are applied at once, whatever `after` says: one Secret may serve several components. */
const foundations = new Set([...prerequisites, "Namespace", "CustomResourceDefinition"]);

const versions = ["v1", "v2", "v3"].flatMap((major) => [
  major,
  ...["alpha", "beta"].flatMap((stage) => [1, 2, 3].map((minor) => `${major}${stage}${minor}`)),
]);

/** The provider takes any object under its type token, so no class for each kind has to be loaded. */
class KubernetesObject extends pulumi.CustomResource {}

/** Declares each object as a resource, after the ones that it needs. */
export function declareObjects(
  prefix: string,
  plan: Plan,
  inputs: InstallInputs,
  options: { parent: pulumi.Resource; provider: pulumi.ProviderResource },
): void {
  const all = [...plan.values()];
  const awaited = new Set(all.flatMap(({ component }) => earlierThan(component, inputs)));
  const declared = new Map<Planned, pulumi.Resource>();

  const declare = (planned: Planned): pulumi.Resource => {
    const known = declared.get(planned);
    if (known) return known;
    const { manifest, component } = planned;
    const { apiVersion, kind } = manifest;
    const group = groupOf(manifest);
    const earlier = earlierThan(component, inputs);
    const resource = new KubernetesObject(
      `kubernetes:${group ? apiVersion : `core/${apiVersion}`}:${kind}`,
      `${prefix}/${keyOf(manifest)}`,
      propertiesOf(manifest, awaited.has(component ?? "")),
      {
        ...options,
        version: getVersion(),
        // `kubectl apply` leaves a copy of a Secret's values in an annotation, and an adopted Secret still has it.
        additionalSecretOutputs: kind === "Secret" ? ["data", "stringData", "metadata"] : undefined,
        dependsOn: all.filter((other) => needs(manifest, other, earlier)).map(declare),
        // The version is part of the resource's type. Without these, a new version would be applied, then deleted as the old.
        aliases: versions
          .filter((version) => group && `${group}/${version}` !== apiVersion)
          .map((version) => ({ type: `kubernetes:${group}/${version}:${kind}` })),
        // It may have been there first, and holds the operator's own ConfigMaps and the product's volumes.
        retainOnDelete: keyOf(manifest) === `Namespace/${inputs.namespace}`,
      },
    );
    declared.set(planned, resource);
    return resource;
  };
  all.forEach(declare);
}

/** Passes through components that are not installed, so that the order of the rest holds. */
function earlierThan(component: string | undefined, { components }: InstallInputs): string[] {
  const earlier = new Set(component ? components[component]?.after : []);
  for (const name of earlier) for (const next of components[name]?.after ?? []) earlier.add(next);
  return [...earlier];
}

function isOneOf(kinds: Set<string>, manifest: Manifest): boolean {
  return kinds.has(manifest.kind) && ["", "apiextensions.k8s.io"].includes(groupOf(manifest));
}

function needs(manifest: Manifest, { manifest: other, component }: Planned, earlier: string[]): boolean {
  const { namespace } = manifest.metadata;
  if (keyOf(other) === `Namespace/${namespace}`) return true;
  if (definedBy(other)?.type === `${groupOf(manifest)}/${manifest.kind}`) return true;
  // The cluster deletes a service account's token Secret when the account does not exist.
  const account = manifest.kind === "Secret" && manifest.metadata.annotations?.["kubernetes.io/service-account.name"];
  if (account) return keyOf(other) === `ServiceAccount/${namespace}/${account}`;
  if (isOneOf(foundations, manifest)) return false;
  if (component && earlier.includes(component)) return true;
  const spec = manifest.spec as { template?: object; jobTemplate?: object; containers?: object } | undefined;
  const runsPods = Boolean(spec?.template ?? spec?.jobTemplate ?? spec?.containers);
  return runsPods && isOneOf(prerequisites, other) && other.metadata.namespace === namespace;
}

function propertiesOf(manifest: Manifest, awaited: boolean): pulumi.Inputs {
  // The health gate decides readiness, unless another component waits on this one. A claim may wait for that very
  // component's Pod, and nothing waits on an Ingress's address.
  const blocks = awaited && !["PersistentVolumeClaim", "Ingress"].includes(manifest.kind);
  // A Job that removes itself could be gone before the gate has seen how it ended.
  const waits = blocks || (manifest.kind === "Job" && "ttlSecondsAfterFinished" in Object(manifest.spec));
  const annotations = {
    ...(!waits && { "pulumi.com/skipAwait": "true" }),
    // As `kubectl apply` would, take over the fields of an installation that is already there.
    "pulumi.com/patchForce": "true",
    ...manifest.metadata.annotations,
  };
  const properties: pulumi.Inputs = { ...manifest, metadata: { ...manifest.metadata, annotations } };
  for (const field of manifest.kind === "Secret" ? ["data", "stringData"] : []) {
    if (manifest[field]) properties[field] = pulumi.secret(manifest[field]);
  }
  return properties;
}
