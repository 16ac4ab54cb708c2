import { StackyardError } from "../../../model/errors.js";
import type { ClusterReader } from "../clusters/reader.js";
import type { InstallInputs, NamedSecret } from "./schema.js";

export interface Place {
  kind: "Secret" | "ConfigMap";
  namespace: string;
  name: string;
  key: string;
}

export interface FoundSecret extends Pick<NamedSecret, "length"> {
  name: string;
  places: Place[];
  /** In base64, since a live value need not be text. Undefined when it is neither supplied nor live. */
  encoded: string | undefined;
}

export interface FoundValues {
  secrets: FoundSecret[];
  settings: { value: string; places: Place[] }[];
}

/** Finds each value that the installed components need. Messages name values, and never show one. */
export async function findValues(
  inputs: InstallInputs,
  installed: string[],
  supplied: Map<string, string>,
  cluster: ClusterReader,
): Promise<FoundValues> {
  const { namespace, operator } = inputs;
  const problems: string[] = [];
  // Only "not found" counts as absent. Any other failure throws, or a bad moment would change every secret.
  const dataOf = async (where: Omit<Place, "key">): Promise<Map<string, string> | undefined> => {
    const live = await cluster.get<{ data?: Record<string, string> }>({ apiVersion: "v1", ...where });
    return live && new Map(Object.entries(live.data ?? {}).filter(([, value]) => value !== ""));
  };
  const operatorData = async (
    kind: Place["kind"],
    name: string | undefined,
  ): Promise<Map<string, string> | undefined> => {
    const data = name ? await dataOf({ kind, namespace, name }) : undefined;
    if (name && !data) problems.push(`the operator's ${kind} ${namespace}/${name} does not exist`);
    return data;
  };
  const placesOf = (kind: Place["kind"], name: string, targets: NamedSecret["targets"]): Place[] =>
    targets.map((target) => ({
      kind,
      name: target.name,
      namespace: target.namespace ?? namespace,
      key: target.key ?? name,
    }));
  const needed = ([, { component }]: [string, { component?: string }]): boolean =>
    !component || installed.includes(component);

  for (const name of supplied.keys()) {
    if (!Object.hasOwn(inputs.namedSecrets, name)) problems.push(`the request's secret ${name} is not in namedSecrets`);
  }

  const found: FoundValues = { secrets: [], settings: [] };
  const operatorSecret = await operatorData("Secret", operator.secret);
  for (const [name, secret] of Object.entries(inputs.namedSecrets).filter(needed)) {
    const places = placesOf("Secret", name, secret.targets);
    const text = supplied.get(name);
    const given = text === undefined ? operatorSecret?.get(name) : Buffer.from(text).toString("base64");
    const copies = await Promise.all(places.map(async (place) => (await dataOf(place))?.get(place.key)));
    const [live, other] = new Set(copies.filter((copy) => copy !== undefined));
    if (other && (secret.preferLive || !given)) {
      problems.push(
        `the live copies of ${name} differ (${places.map((place) => place.name).join(", ")}); make them agree`,
      );
    }
    const encoded = secret.preferLive ? (live ?? given) : (given ?? live);
    if (!encoded && !secret.generate) problems.push(`the secret ${name} is required, and is neither supplied nor live`);
    found.secrets.push({ name, places, encoded, length: secret.length });
  }

  const operatorSettings = await operatorData("ConfigMap", operator.configMap);
  for (const [name, setting] of Object.entries(inputs.settings).filter(needed)) {
    const value = setting.value ?? operatorSettings?.get(name) ?? setting.default;
    if (value === undefined) problems.push(`the setting ${name} is required, and has no value`);
    else found.settings.push({ value, places: placesOf("ConfigMap", name, setting.targets) });
  }

  if (problems.length > 0) throw new StackyardError("invalid_inputs", `Cannot install: ${problems.join("; ")}`);
  return found;
}
