import type { Cluster } from "./kubernetes.js";

/** Short ways to read and write a test cluster's objects. */
export function objectsOf(cluster: Cluster) {
  const get = async (namespace: string, object: string) => {
    const text = await cluster.kubectl(["get", "-n", namespace, object, "-o", "json", "--ignore-not-found"]);
    return text.trim() ? JSON.parse(text) : undefined;
  };
  return {
    get,
    apply: (...objects: object[]) =>
      cluster.kubectl(["apply", "-f", "-"], JSON.stringify({ apiVersion: "v1", kind: "List", items: objects })),
    setStatus: (namespace: string, object: string, status: object) =>
      cluster.kubectl([
        "patch",
        "-n",
        namespace,
        object,
        "--subresource=status",
        "--type=merge",
        "-p",
        JSON.stringify({ status }),
      ]),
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
