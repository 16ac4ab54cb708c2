import { visit, type Node } from "yaml";
import { assess } from "../../activities/health/assess.js";
import { checkRules } from "../../activities/health/custom.js";
import type { KubeObject } from "../../activities/health/object.js";
import { StackyardError } from "../../model/errors.js";
import type { HealthRule, ObjectHealth } from "../../model/health.js";
import { isObject } from "../../model/json.js";
import { parseTrees } from "../files/syntax.js";
import { readText } from "../files/text.js";
import { keyOf, valueOf } from "../files/values.js";

/** Rates the objects in a file. The exit code is 0 when each is Healthy or Suspended, as the gate would have it. */
export async function health(file: string, options: { json?: boolean }, rules: HealthRule[]): Promise<number> {
  checkRules(rules);
  const origin = file === "-" ? "Standard input" : file;
  const objects = (await readManifests(file)).flatMap((document, index) =>
    objectsIn(document, `${origin}, document ${index + 1}`),
  );

  const rated: ObjectHealth[] = [];
  const unrated = new Set<string>();
  for (const object of objects) {
    const finding = assess(object, rules);
    const name = String(object.metadata?.name ?? object.metadata?.generateName ?? "");
    if (finding) rated.push({ kind: object.kind, name, status: finding.status, message: finding.message });
    else unrated.add(object.kind);
  }

  process.stdout.write(options.json ? `${JSON.stringify(rated, null, 2)}\n` : table(rated));
  if (unrated.size > 0) process.stderr.write(`Left out, since they have no health rule: ${[...unrated].join(", ")}\n`);
  if (objects.length === 0) process.stderr.write(`${origin} holds no objects\n`);
  return rated.every(({ status }) => status === "Healthy" || status === "Suspended") ? 0 : 1;
}

/** As `readDocuments`, but a repeated key is no error: kubectl takes the last, and manifests in use rely on that. */
export async function readManifests(file: string): Promise<unknown[]> {
  return parseTrees(await readText(file)).map((tree) => {
    visit(tree.root, {
      Map(_key, map) {
        map.items = [...new Map(map.items.map((pair) => [keyOf(tree, pair.key as Node), pair])).values()];
      },
    });
    return valueOf(tree).value;
  });
}

function objectsIn(document: unknown, origin: string): (KubeObject & { kind: string })[] {
  if (document === null || document === undefined) return [];
  if (Array.isArray(document)) return document.flatMap((item) => objectsIn(item, origin));
  if (!isObject(document) || typeof document.kind !== "string" || typeof document.apiVersion !== "string") {
    throw new StackyardError("invalid_file", `${origin} is not a Kubernetes object: it needs an apiVersion and a kind`);
  }
  const { apiVersion, kind, items } = document;
  if (!kind.endsWith("List") || !(Array.isArray(items) || items === null)) return [{ ...document, apiVersion, kind }];
  // The API server's own lists, such as a PodList, name the kind once and not on each item.
  const shared = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -"List".length) };
  return (items ?? []).flatMap((item: unknown) => objectsIn(isObject(item) ? { ...shared, ...item } : item, origin));
}

function table(rated: ObjectHealth[]): string {
  // A message comes from the cluster, and must not steer the terminal.
  const clean = (text: string): string => text.replace(/\p{Cc}+/gu, " ");
  const width = rated.reduce((widest, { kind, name }) => Math.max(widest, kind.length + name.length + 1), 0);
  return rated
    .map(
      ({ kind, name, status, message }) =>
        `${clean(`${status.padEnd(11)}  ${`${kind}/${name}`.padEnd(width)}  ${message}`).trimEnd()}\n`,
    )
    .join("");
}
