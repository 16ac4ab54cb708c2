import { hash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { findCluster } from "../clusters/connect.js";
import { ownership, type Stamped } from "../clusters/owner.js";
import { plainValue } from "../clusters/plain.js";
import { declareObjects } from "./declare.js";
import { keyOf, planObjects, type Plan } from "./plan.js";
import type { InstallInputs, Manifest } from "./schema.js";
import { secretValue } from "./secrets.js";
import { findValues, type Place } from "./values.js";

export interface InstallOutputs {
  namespace: string;
  /** The names of the components that were installed. */
  components: string[];
  secrets: pulumi.Output<Record<string, string>>;
}

/**
 * Runs the manifest-install program. `inputs` is what `installSchema.parse` gives. Everything is read and checked
 * before the first object is declared, so bad input changes nothing.
 */
export async function installManifests(
  name: string,
  inputs: InstallInputs,
  secrets: Record<string, pulumi.Input<string>> = {},
): Promise<InstallOutputs> {
  const { namespace } = inputs;
  const supplied = new Map<string, string>();
  for (const [key, value] of Object.entries(secrets)) supplied.set(key, await plainValue(value));

  const marker = { apiVersion: "v1", kind: "ConfigMap", namespace, name: markerName(name) };
  const cluster = await findCluster(name, inputs.cluster);
  const { plan, installed, values, stamp } = await cluster.read(async (reader) => {
    const planned = await planObjects(inputs, reader);
    const values = await findValues({ inputs, installed: planned.installed, supplied, cluster: reader });
    return { ...planned, values, stamp: await reader.get<Stamped>(marker) };
  });

  const { clusterIdentifier, annotations } = ownership(stamp, cluster.identifier);
  const provider = cluster.provider({
    clusterIdentifier,
    enableSecretMutable: true,
    enableConfigMapMutable: true,
    upsertExistingObjects: true,
  });
  const parent = new pulumi.ComponentResource("stackyard:manifests:Install", name);
  include(plan, { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } });
  include(plan, { apiVersion: "v1", kind: "ConfigMap", metadata: { name: marker.name, namespace, annotations } });

  const plainSecrets = new Map<string, pulumi.Output<string>>();
  for (const secret of values.secrets) {
    const encoded = secretValue(name, secret, parent);
    for (const place of secret.places) put(plan, place, encoded);
    const decoded = encoded.apply((text) => Buffer.from(text, "base64").toString());
    plainSecrets.set(secret.name, decoded);
  }
  for (const { value, places } of values.settings) {
    for (const place of places) put(plan, place, value);
  }

  declareObjects(name, plan, inputs, { parent, provider });
  return { namespace, components: installed, secrets: pulumi.secret(Object.fromEntries(plainSecrets)) };
}

/** The name of the ConfigMap in which an installation records its `ownership`. */
function markerName(name: string): string {
  const digest = hash("sha256", `${pulumi.getProject()}/${pulumi.getStack()}/${name}`);
  return `stackyard-install-${digest.slice(0, 10)}`;
}

/** Adds an object to the plan, unless the manifests already define it. Returns the one that is in the plan. */
function include(plan: Plan, manifest: Manifest): Manifest {
  const planned = plan.get(keyOf(manifest)) ?? { manifest };
  plan.set(keyOf(manifest), planned);
  return planned.manifest;
}

/** Writes a value into one key of a Secret or a ConfigMap of the plan. */
function put(plan: Plan, { kind, namespace, name, key }: Place, value: pulumi.Input<string>): void {
  const manifest = include(plan, { apiVersion: "v1", kind, metadata: { name, namespace } });
  manifest.data = { ...(manifest.data as object | undefined), [key]: value };
  // A placeholder in stringData would win over data.
  if (manifest.stringData) {
    manifest.stringData = Object.fromEntries(Object.entries(manifest.stringData).filter(([other]) => other !== key));
  }
}
