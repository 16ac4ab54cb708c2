import type { HealthRule } from "../../model/health.js";
import { isObject } from "../../model/json.js";
import { ruleFor } from "./assess.js";
import type { KubeObject } from "./object.js";

/** One of `deployment.resources` in `pulumi stack export --show-secrets`. */
export interface StateResource {
  urn: string;
  type: string;
  id?: string;
  custom?: boolean;
  provider?: string;
  delete?: boolean;
  external?: boolean;
  pendingReplacement?: boolean;
  inputs?: Record<string, unknown>;
  outputs?: Record<string, unknown>;
}

/** The inputs of a Kubernetes provider that say where its cluster is. */
export interface ProviderSettings {
  kubeconfig?: string | object;
  context?: string;
  cluster?: string;
  renderYamlToDirectory?: string;
}

export interface Target {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string;
  /** Shared by the targets of one provider. Undefined when the state lacks that provider. */
  provider: ProviderSettings | undefined;
  /** The object as Pulumi last saw it. */
  recorded: KubeObject;
}

/** Leaves an object out of the gate, when set to "true". */
export const skipAnnotation = "stackyard.dev/skip-health";

/** The objects that the stack manages and that a rule can rate. */
export function targetsOf(resources: StateResource[], rules: HealthRule[]): Target[] {
  const providers = new Map(
    resources
      .filter(({ type }) => type === "pulumi:providers:kubernetes")
      .map(({ urn, id, inputs }) => [`${urn}::${id}`, reveal(inputs ?? {}) as ProviderSettings]),
  );
  const targets = new Map<string, Target>();
  for (const resource of resources) {
    if (!resource.type.startsWith("kubernetes:") || !resource.custom) continue;
    if (resource.delete || resource.external || resource.pendingReplacement) continue;
    const provider = providers.get(resource.provider ?? "");
    if (provider?.renderYamlToDirectory) continue;

    for (const recorded of objectsOf(resource)) {
      const { apiVersion, kind, metadata: { name, namespace, annotations } = {} } = recorded;
      if (!apiVersion || !kind || !name || !ruleFor(recorded, rules) || annotations?.[skipAnnotation] === "true")
        continue;
      // A patch and the object that it patches are two resources.
      const key = JSON.stringify([resource.provider, apiVersion, kind, namespace, name]);
      targets.set(key, { apiVersion, kind, name, namespace, provider, recorded });
    }
  }
  return [...targets.values()];
}

function objectsOf({ type, inputs, outputs }: StateResource): KubeObject[] {
  const state = reveal({ ...inputs, ...outputs }) as KubeObject & {
    namespace?: string;
    resourceNames?: Record<string, string[]>;
  };
  if (type !== "kubernetes:helm.sh/v3:Release") return [state];

  // A release is one resource, which lists its objects as {"Kind.group/apiVersion": ["namespace/name"]}.
  return Object.entries(state.resourceNames ?? {}).flatMap(([key, names]) => {
    const [, kind, apiVersion] = /^([^./]+)[^/]*\/(.+)$/.exec(key) ?? [];
    return names.map((path) => {
      const [name, namespace = state.namespace] = path.split("/").reverse();
      return { apiVersion, kind, metadata: { name, namespace } };
    });
  });
}

const signatureKey = "4dabf18193072939515e22adb298388d";
const secretSignature = "1b47061264138c4ac30d75fd1eb44270";

function reveal(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(reveal);
  if (!isObject(value)) return value;
  if (value[signatureKey] === secretSignature) {
    if (typeof value.plaintext !== "string") throw new Error("The health gate needs the state with its secrets shown");
    return reveal(JSON.parse(value.plaintext));
  }
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, reveal(item)]));
}
