import { StackyardError } from "../../../model/errors.js";
import type { ClusterReader } from "../clusters/reader.js";
import { applyOverrides } from "./overrides.js";
import { overrideSchema, type Component, type InstallInputs, type Manifest, type Override } from "./schema.js";
import { loadSource, readYaml } from "./sources.js";

export interface Planned {
  manifest: Manifest;
  /** Absent for an object that the installer adds. */
  component?: string;
}

/** By `keyOf`. */
export type Plan = Map<string, Planned>;

export function groupOf({ apiVersion }: { apiVersion: string }): string {
  return apiVersion.includes("/") ? (apiVersion.split("/")[0] ?? "") : "";
}

/** An object's identity in the cluster. It holds neither version nor component, so both can change without a delete. */
export function keyOf(manifest: Manifest): string {
  const kind = [manifest.kind, groupOf(manifest)].filter(Boolean).join(".");
  return [kind, manifest.metadata.namespace, manifest.metadata.name].filter(Boolean).join("/");
}

/** The group and kind that a CustomResourceDefinition defines. */
export function definedBy(manifest: Manifest): { type: string; namespaced: boolean } | undefined {
  if (manifest.kind !== "CustomResourceDefinition") return undefined;
  const spec = manifest.spec as { group?: string; scope?: string; names?: { kind?: string } } | undefined;
  return { type: `${spec?.group}/${spec?.names?.kind}`, namespaced: spec?.scope !== "Cluster" };
}

/** Loads the components to install, applies their overrides, and settles each object's namespace. */
export async function planObjects(
  inputs: InstallInputs,
  cluster: ClusterReader,
): Promise<{ plan: Plan; installed: string[] }> {
  const loaded: Required<Planned>[] = [];
  const installed: string[] = [];
  for (const [name, component] of Object.entries(inputs.components)) {
    if (!component.enabled) continue;
    if (component.ifServed && !(await cluster.discover(component.ifServed))) continue;
    if (component.unlessServed && (await cluster.discover(component.unlessServed))) continue;
    const origin = `components.${name}`;
    const sources = await Promise.all(
      component.manifests.map((source, index) => loadSource(source, `${origin}.manifests.${index}`)),
    );
    const overrides = [...(await liveOverrides(component, inputs.namespace, cluster)), ...component.overrides];
    loaded.push(
      ...applyOverrides(sources.flat(), overrides, origin).map((manifest) => ({ manifest, component: name })),
    );
    installed.push(name);
  }

  const definitions = loaded.map(({ manifest }) => definedBy(manifest));
  const plan: Plan = new Map();
  for (const { manifest: given, component } of loaded) {
    const refuse = (problem: string): Error =>
      new StackyardError("invalid_inputs", `components.${component}: ${problem}`);
    const kind =
      definitions.find((defined) => defined?.type === `${groupOf(given)}/${given.kind}`) ??
      (await cluster.discover(given));
    if (!kind)
      throw refuse(`the cluster does not serve ${given.kind} as ${given.apiVersion}, and no manifest defines it`);
    const namespace = kind.namespaced ? given.metadata.namespace || inputs.namespace : undefined;
    // Generators leave an empty status in manifests. It is the controller's, and would show as drift for ever.
    const { status, ...fields } = given;
    const manifest = { ...fields, metadata: { ...given.metadata, namespace } };
    const twin = plan.get(keyOf(manifest));
    if (twin) throw refuse(`${keyOf(manifest)} is also defined by the component ${twin.component}`);
    plan.set(keyOf(manifest), { manifest, component });
  }
  return { plan, installed };
}

async function liveOverrides(
  { overrideConfigMap: wanted }: Component,
  namespace: string,
  cluster: ClusterReader,
): Promise<Override[]> {
  if (!wanted) return [];
  const origin = `The ConfigMap ${namespace}/${wanted.name}`;
  const live = await cluster.get<{ data?: { override?: string } }>({
    apiVersion: "v1",
    kind: "ConfigMap",
    namespace,
    name: wanted.name,
  });
  if (!live && wanted.optional) return [];
  if (live?.data?.override === undefined) {
    throw new StackyardError("invalid_inputs", `${origin} ${live ? 'has no key "override"' : "does not exist"}`);
  }
  return readYaml(live.data.override, overrideSchema, origin);
}
