import type { Cluster } from "./kubernetes.js";

interface Kind {
  plural: string;
  apiVersion: string;
  isNamespaced: boolean;
}

/** Short ways to read and write a test cluster's objects, named as for `kubectl`: `deployment/app`. Tests poll them. */
export function objectsOf(cluster: Cluster) {
  const kinds = new Map<string, Kind>();

  async function listKinds() {
    // It fails while any APIService is down, but still lists the other kinds.
    const table: string = await cluster.kubectl(["api-resources", "--no-headers"]).catch(({ stdout }) => stdout);
    const lines = table.trim().split("\n");
    for (const columns of lines.map((line) => line.trim().split(/\s+/))) {
      // Not every kind has the second column, of short names.
      const [apiVersion, namespaced, kind] = columns.slice(-3);
      kinds.set(kind.toLowerCase(), { plural: columns[0], apiVersion, isNamespaced: namespaced === "true" });
    }
  }

  async function pathOf(namespace: string, object: string) {
    const [kind, name] = object.split("/");
    if (!kinds.has(kind)) await listKinds();
    if (!kinds.has(kind)) throw new Error(`The cluster has no kind ${kind}.`);
    const { plural, apiVersion, isNamespaced } = kinds.get(kind);
    const group = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    return `${group}${isNamespaced ? `/namespaces/${namespace}` : ""}/${plural}/${name}`;
  }

  async function get(namespace: string, object: string) {
    const path = await pathOf(namespace, object);
    return cluster.api("GET", path).then(JSON.parse, (error) => {
      if (error.status !== 404) throw error;
    });
  }

  return {
    get,
    apply: (...objects: object[]) =>
      cluster.kubectl(["apply", "-f", "-"], JSON.stringify({ apiVersion: "v1", kind: "List", items: objects })),
    setStatus: async (namespace: string, object: string, status: object) =>
      cluster.api("PATCH", `${await pathOf(namespace, object)}/status`, { status }),
    async secret(namespace: string, name: string): Promise<Record<string, string>> {
      const entries = Object.entries<string>((await get(namespace, `secret/${name}`)).data);
      return Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value, "base64").toString()]));
    },
  };
}

/** A kind that takes any fields. No controller runs for it: the test writes its status. */
export function definitionOf(group: string, kind: string, ...versions: string[]) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        schema,
        subresources: { status: {} },
      })),
    },
  };
}
