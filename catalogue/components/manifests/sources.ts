import { hash } from "node:crypto";
import { parseAllDocuments, type ScalarTag } from "yaml";
import type { z } from "zod";
import { messageOf } from "../../../model/errors.js";
import { isObject } from "../../../model/json.js";
import { installAgent } from "../../../network/agent.js";
import { checked, inputError } from "../common/fields.js";
import { manifestSchema, type Manifest, type ManifestsEntry } from "./schema.js";

const maxDownloadMiB = 32;
const downloadTimeoutMs = 120_000;

/** kubectl reads YAML 1.1, where `defaultMode: 0644` is octal and `yes` is true. Dates stay text. */
const kubectlScalars: ScalarTag[] = [
  { tag: "tag:yaml.org,2002:int", default: true, test: /^0[0-7]+$/, resolve: (text) => parseInt(text, 8) },
  { tag: "tag:yaml.org,2002:bool", default: true, test: /^(y|Y|yes|Yes|YES|on|On|ON)$/, resolve: () => true },
  { tag: "tag:yaml.org,2002:bool", default: true, test: /^(n|N|no|No|NO|off|Off|OFF)$/, resolve: () => false },
];

export async function loadManifests(entry: ManifestsEntry, origin: string): Promise<Manifest[]> {
  if (entry.objects) return entry.objects;
  const text = entry.url ? await download(entry.url, entry.sha256 ?? "", origin) : (entry.yaml ?? "");
  const manifests = readYaml(text, manifestSchema, origin);
  if (manifests.length === 0) throw inputError(`${origin} holds no objects`);
  return manifests;
}

/** Reads YAML documents as kubectl does. An error gives a position and never quotes the text, which may hold a Secret. */
export function readYaml<T>(text: string, schema: z.ZodType<T>, origin: string): T[] {
  const documents = parseAllDocuments(text, {
    merge: true,
    uniqueKeys: false,
    logLevel: "error",
    customTags: (tags) => [...kubectlScalars, ...tags],
  });
  return documents.flatMap((document, index) => {
    const [error] = document.errors;
    if (error) throw inputError(`${origin} is not valid YAML: ${error.code} at line ${error.linePos?.[0].line}`);
    return unlist(document.toJS()).map((item) => checked(`${origin}, document ${index + 1}`, schema, item));
  });
}

/** The objects of one document: none for an empty document, and the items of a `kind: List`. */
function unlist(value: unknown): unknown[] {
  if (value === null) return [];
  const isList = isObject(value) && String(value.kind).endsWith("List") && Array.isArray(value.items);
  return isList ? (value.items as unknown[]).flatMap(unlist) : [value];
}

async function download(address: string, sha256: string, origin: string): Promise<string> {
  const url = new URL(address);
  // Errors leave out the query, which can hold a signature.
  const refuse = (problem: string): Error => inputError(`${origin} (${url.origin}${url.pathname}) ${problem}`);
  if (url.username || url.password) throw refuse("has credentials in its URL, which is not supported");
  let body: Buffer;
  try {
    body = await fetchBytes(url);
  } catch (error) {
    throw refuse(`cannot be downloaded: ${messageOf((error as Error).cause ?? error)}`);
  }
  const actual = hash("sha256", body);
  if (actual !== sha256.toLowerCase()) throw refuse(`has the sha256 ${actual}, not ${sha256}`);
  return body.toString("utf8");
}

async function fetchBytes(url: URL): Promise<Buffer> {
  await installAgent(process.env);
  const response = await fetch(url, { signal: AbortSignal.timeout(downloadTimeoutMs) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > maxDownloadMiB * 1024 * 1024) throw new Error(`it is larger than ${maxDownloadMiB} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
