import type { ClusterReader } from "../../../kubernetes/reader.js";
import { inputError } from "../common/fields.js";
import type { InstallInputs, NamedSecret } from "./schema.js";

/** One key of a Secret or a ConfigMap. */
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

interface FoundValues {
  secrets: FoundSecret[];
  settings: { value: string; places: Place[] }[];
}

/** The keys of a live Secret or ConfigMap that have a value. */
type Data = Map<string, string>;

/** What is needed to find the installation's values. Problems are collected, so that one error can name them all. */
interface Search {
  inputs: InstallInputs;
  installed: string[];
  /** The request's secrets. */
  supplied: Map<string, string>;
  cluster: ClusterReader;
  problems: string[];
}

/** Finds each value that the installed components need. An error names values, and never shows one. */
export async function findValues(given: Omit<Search, "problems">): Promise<FoundValues> {
  const search: Search = { ...given, problems: [] };
  const secrets = await findSecrets(search);
  const settings = await findSettings(search);
  if (search.problems.length > 0) throw inputError(`Cannot install: ${search.problems.join("; ")}`);
  return { secrets, settings };
}

async function findSecrets(search: Search): Promise<FoundSecret[]> {
  const { inputs, supplied, problems } = search;
  for (const name of supplied.keys()) {
    if (!Object.hasOwn(inputs.namedSecrets, name)) problems.push(`the request's secret ${name} is not in namedSecrets`);
  }

  const fromOperator = await operatorData(search, "Secret", inputs.operator.secret);
  const found: FoundSecret[] = [];
  for (const [name, secret] of Object.entries(inputs.namedSecrets)) {
    if (!isNeeded(search, secret)) continue;
    const places = placesOf(search, "Secret", name, secret.targets);
    const fromRequest = supplied.get(name);
    const given = fromRequest === undefined ? fromOperator?.get(name) : Buffer.from(fromRequest).toString("base64");
    const live = await liveValues(search.cluster, places);

    const usesLive = secret.preferLive || !given;
    if (usesLive && live.length > 1) {
      const objects = places.map((place) => place.name).join(", ");
      problems.push(`the live copies of ${name} differ (${objects}); make them agree`);
    }
    const encoded = secret.preferLive ? (live[0] ?? given) : (given ?? live[0]);
    if (!encoded && !secret.generate) problems.push(`the secret ${name} is required, and is neither supplied nor live`);
    found.push({ name, places, encoded, length: secret.length });
  }
  return found;
}

async function findSettings(search: Search): Promise<FoundValues["settings"]> {
  const { inputs, problems } = search;
  const fromOperator = await operatorData(search, "ConfigMap", inputs.operator.configMap);
  const found: FoundValues["settings"] = [];
  for (const [name, setting] of Object.entries(inputs.settings)) {
    if (!isNeeded(search, setting)) continue;
    const value = setting.value ?? fromOperator?.get(name) ?? setting.default;
    if (value === undefined) problems.push(`the setting ${name} is required, and has no value`);
    else found.push({ value, places: placesOf(search, "ConfigMap", name, setting.targets) });
  }
  return found;
}

function isNeeded({ installed }: Search, { component }: { component?: string }): boolean {
  return !component || installed.includes(component);
}

function placesOf({ inputs }: Search, kind: Place["kind"], name: string, targets: NamedSecret["targets"]): Place[] {
  return targets.map((target) => ({
    kind,
    name: target.name,
    namespace: target.namespace ?? inputs.namespace,
    key: target.key ?? name,
  }));
}

/** The values in the Secret or ConfigMap that the operator made by hand, if the inputs name one. */
async function operatorData(search: Search, kind: Place["kind"], name: string | undefined): Promise<Data | undefined> {
  if (!name) return undefined;
  const { namespace } = search.inputs;
  const data = await liveData(search.cluster, { kind, namespace, name });
  if (!data) search.problems.push(`the operator's ${kind} ${namespace}/${name} does not exist`);
  return data;
}

/** The different values that the cluster holds in these places. */
async function liveValues(cluster: ClusterReader, places: Place[]): Promise<string[]> {
  const values = await Promise.all(places.map(async (place) => (await liveData(cluster, place))?.get(place.key)));
  return [...new Set(values)].filter((value) => value !== undefined);
}

/** Only a 404 counts as absent. Any other failure throws, since otherwise an outage would change every secret. */
async function liveData(cluster: ClusterReader, object: Omit<Place, "key">): Promise<Data | undefined> {
  const live = await cluster.get<{ data?: Record<string, string> }>({ apiVersion: "v1", ...object });
  if (!live) return undefined;
  return new Map(Object.entries(live.data ?? {}).filter(([, value]) => value !== ""));
}
