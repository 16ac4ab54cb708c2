import { parse } from "yaml";
import { z } from "zod";

const optionalText = z.string().nullish();

/** kubectl writes an empty list as `null`. */
function list<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

const execSchema = z.looseObject({
  apiVersion: optionalText,
  command: z.string(),
  args: list(z.string()),
  env: list(z.object({ name: z.string(), value: z.string() })),
  provideClusterInfo: z.boolean().nullish(),
});

const kubeconfigSchema = z.looseObject({
  "current-context": optionalText,
  clusters: list(z.looseObject({ name: z.string(), cluster: z.looseObject({ server: optionalText }) })),
  contexts: list(
    z.looseObject({
      name: z.string(),
      context: z.looseObject({ cluster: z.string(), user: optionalText, namespace: optionalText }),
    }),
  ),
  users: list(z.looseObject({ name: z.string(), user: z.looseObject({ exec: execSchema.nullish() }).default({}) })),
});

export type Kubeconfig = z.output<typeof kubeconfigSchema>;
export type ExecPlugin = z.output<typeof execSchema>;

/** One context of a kubeconfig, with the cluster and the user that it names. */
export interface Current {
  context: Kubeconfig["contexts"][number];
  cluster: Kubeconfig["clusters"][number];
  user: Kubeconfig["users"][number] | undefined;
}

/** Parses a kubeconfig. The errors never quote the text, since it holds credentials. */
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

/** The current context, or the one that `overrides` names. Throws if it leads to no server. */
export function currentOf(config: Kubeconfig, overrides: { context?: string; cluster?: string } = {}): Current {
  const name = overrides.context || config["current-context"];
  const context = config.contexts.find((entry) => entry.name === name);
  if (!context) {
    const offered = config.contexts.map((entry) => entry.name).join(", ") || "none";
    const missing = name ? `context "${name}"` : "current-context";
    throw new Error(`the kubeconfig has no ${missing} (contexts: ${offered})`);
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

/**
 * Says why `text` is not a usable kubeconfig, or gives undefined if it is one. With `anyContext`, it need not have a
 * current context.
 */
export function kubeconfigProblem(text: string, { anyContext = false } = {}): string | undefined {
  try {
    const config = parseKubeconfig(text);
    const fallback = anyContext ? config.contexts[0]?.name : undefined;
    currentOf(config, { context: config["current-context"] || fallback });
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

/** The fields of a cluster or a user that make a client neither run a command nor read a file. */
const selfContained = new Set([
  "as",
  "as-groups",
  "as-uid",
  "as-user-extra",
  "certificate-authority-data",
  "client-certificate-data",
  "client-key-data",
  "disable-compression",
  "extensions",
  "insecure-skip-tls-verify",
  "password",
  "proxy-url",
  "server",
  "tls-server-name",
  "token",
  "username",
]);

/** The fields of a kubeconfig that may make its client run a command or read a file. An unknown field counts as one. */
export function hostAccessIn(config: Kubeconfig): string[] {
  const entries = [...config.users.map(({ user }) => user), ...config.clusters.map(({ cluster }) => cluster)];
  return entries.flatMap((entry) => Object.keys(entry).filter((key) => !selfContained.has(key) && entry[key]));
}
