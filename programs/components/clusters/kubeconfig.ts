import { parse } from "yaml";
import { z } from "zod";

const optional = z.string().nullish();

function list<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

const execSchema = z.looseObject({
  apiVersion: optional,
  command: z.string(),
  args: list(z.string()),
  env: list(z.object({ name: z.string(), value: z.string() })),
  provideClusterInfo: z.boolean().nullish(),
});

const kubeconfigSchema = z.looseObject({
  "current-context": optional,
  clusters: list(z.looseObject({ name: z.string(), cluster: z.looseObject({ server: optional }) })),
  contexts: list(
    z.looseObject({
      name: z.string(),
      context: z.looseObject({ cluster: z.string(), user: optional, namespace: optional }),
    }),
  ),
  users: list(z.looseObject({ name: z.string(), user: z.looseObject({ exec: execSchema.nullish() }).default({}) })),
});

export type Kubeconfig = z.output<typeof kubeconfigSchema>;
export type ExecPlugin = z.output<typeof execSchema>;

/** The entries of a kubeconfig that one context joins. */
export interface Current {
  context: Kubeconfig["contexts"][number];
  cluster: Kubeconfig["clusters"][number];
  user: Kubeconfig["users"][number] | undefined;
}

/** Its errors never quote the text, as a YAML parser's would. */
export function parseKubeconfig(text: string): Kubeconfig {
  let document: unknown;
  try {
    document = parse(text, { logLevel: "error", uniqueKeys: false, merge: true });
  } catch {
    throw new Error("the kubeconfig is not valid YAML");
  }
  if (document === null) throw new Error("the kubeconfig is empty");
  if (typeof document !== "object") throw new Error("expected the text of a kubeconfig, not a path or a single value");
  const result = kubeconfigSchema.safeParse(document);
  if (!result.success) throw new Error(`the kubeconfig is malformed at "${result.error.issues[0]?.path.join(".")}"`);
  return result.data;
}

export function currentOf(config: Kubeconfig, overrides: { context?: string; cluster?: string } = {}): Current {
  const name = overrides.context || config["current-context"];
  const context = config.contexts.find((entry) => entry.name === name);
  if (!context) {
    const offered = config.contexts.map((entry) => entry.name).join(", ") || "none";
    throw new Error(`the kubeconfig has no ${name ? `context "${name}"` : "current-context"} (contexts: ${offered})`);
  }
  const clusterName = overrides.cluster || context.context.cluster;
  const cluster = config.clusters.find((entry) => entry.name === clusterName);
  // With no server, a client would try localhost.
  if (!cluster?.cluster.server) throw new Error(`the kubeconfig has no server for the cluster "${clusterName}"`);
  return { context, cluster, user: config.users.find((entry) => entry.name === context.context.user) };
}

/** A kubeconfig with one context, and no credentials but that context's. */
export function onlyContext(config: Kubeconfig, name: string | undefined): Kubeconfig {
  const { context, cluster, user } = currentOf(config, { context: name });
  return {
    ...config,
    "current-context": context.name,
    contexts: [context],
    clusters: [cluster],
    users: user ? [user] : [],
  };
}

/** Says what stops `text` from serving as a kubeconfig, if anything does. */
export function kubeconfigProblem(text: string, { anyContext = false } = {}): string | undefined {
  try {
    const config = parseKubeconfig(text);
    currentOf(config, { context: anyContext ? config["current-context"] || config.contexts[0]?.name : undefined });
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

/** The credentials inside a kubeconfig, for masking. */
export function secretsIn(config: Kubeconfig): string[] {
  const secretName = /token$|secret|password|key-data|_key$/i;
  return config.users.flatMap(({ user }) => {
    const provider = user["auth-provider"] as { config?: object } | null | undefined;
    const entries: [string, unknown][] = [
      ...Object.entries(user),
      ...Object.entries(provider?.config ?? {}),
      ...(user.exec?.env ?? []).map(({ name, value }): [string, string] => [name, value]),
    ];
    return entries.flatMap(([name, value]) => (secretName.test(name) && typeof value === "string" ? [value] : []));
  });
}

const selfContained = new Set([
  ...["server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url"],
  ...["token", "client-certificate-data", "client-key-data", "username", "password"],
  ...["as", "as-uid", "as-groups", "as-user-extra", "disable-compression", "extensions"],
]);

/** The fields of a kubeconfig that may make its client run a command or read a file: all but the known harmless ones. */
export function hostAccessIn(config: Kubeconfig): string[] {
  const entries = [...config.users.map(({ user }) => user), ...config.clusters.map(({ cluster }) => cluster)];
  return entries.flatMap((entry) => Object.keys(entry).filter((key) => !selfContained.has(key) && entry[key]));
}
