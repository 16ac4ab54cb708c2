// Adds values to a stack's own file, and leaves all parsing of that file to Pulumi. `pulumi config` edits a copy and
// sets a placeholder wherever a value goes. The placeholders are then replaced in the text. That way the values keep
// their types, and none appears in a command's arguments.
import { createHash } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { StackyardError } from "../../model/errors.js";
import type { Json } from "../../model/json.js";
import type { SecretsHeader } from "../../model/runs/run.js";
import { stackFilePath, type OwnStackFile, type Project } from "../../programs/project.js";
import type { Session } from "../session/session.js";
import { withStackShell } from "../session/shell.js";
import { literal, type Assignment } from "./values.js";

export interface Template {
  /** A hash of the template's inputs. Each placeholder contains it, so a user's text cannot be taken for one. */
  id: string;
  text: string;
}

/** What `pulumi config --json` prints. A secret has no value there. */
type Listing = Record<string, { value?: string; objectValue?: Json }>;

type ConfigCommand = (...args: string[]) => Promise<string>;

/** The start of a folded block, `key: >`. */
const foldedText = /\s>[-+\d]*[ \t]*(#.*)?$/m;

export function templateId(own: OwnStackFile, assignments: Assignment[]): string {
  const places = assignments.map(({ path }) => path);
  return createHash("sha256").update(own.bytes).update(JSON.stringify(places)).digest("hex").slice(0, 24);
}

export async function makeTemplate(
  session: Session,
  project: Project,
  own: OwnStackFile,
  assignments: Assignment[],
): Promise<Template> {
  const id = templateId(own, assignments);
  const name = `own${project.extension}`;
  const text = await withStackShell(session, async (shell) => {
    const file = join(shell.cwd, name);
    const config: ConfigCommand = (...args) =>
      shell.run(["config", "--stack", session.stackName, "--config-file", name, ...args]).catch((error: unknown) => {
        if (!(error instanceof StackyardError) || error.code !== "engine_failed") throw error;
        throw new StackyardError("invalid_file", `${stackFilePath(project, session.stack.stack)}: ${error.message}`);
      });
    await writeFile(file, own.bytes);
    await setPlaceholders(config, id, assignments);
    const edited = await readFile(file, "utf8");
    if (!foldedText.test(edited)) return edited;

    // Pulumi's editor adds blank lines to some folded blocks. Such keys are given the values that they had.
    const after = JSON.parse(await config("--json")) as Listing;
    await writeFile(file, own.bytes);
    const harmed = harmedKeys(JSON.parse(await config("--json")) as Listing, after, assignments);
    if (harmed.length === 0) return edited;
    await writeFile(file, edited);
    await setPlaceholders(config, `${id}-kept`, harmed);
    return fillTemplate({ id: `${id}-kept`, text: await readFile(file, "utf8") }, harmed);
  });
  return { id, text };
}

export function fillTemplate({ id, text }: Template, assignments: Assignment[]): string {
  const placeholder = new RegExp(`["']?(?:stackyard:)?(key|value)-${id}-(\\d+)["']?`, "g");
  return text.replace(placeholder, (_match, part: string, index: string) => {
    const assignment = assignments[Number(index)];
    return literal(part === "key" ? assignment?.path.at(-1) : assignment?.value);
  });
}

/** Adds the header to a file that Pulumi has written: a YAML mapping, or else JSON or YAML in braces. */
export function withHeader(text: string, header: SecretsHeader): string {
  const entries = Object.entries(header).filter(([, value]) => value);
  const fields = entries.map(([key, value]) => `${literal(key)}: ${literal(value)}`);
  const openingBrace = /^(?:[ \t]*(?:#.*)?\n)*\{/.exec(text)?.[0];
  if (openingBrace === undefined) return [text.trimEnd() === "" ? "" : text, ...fields.map((f) => `${f}\n`)].join("");
  const rest = text.slice(openingBrace.length);
  const isEmpty = rest.trimStart().startsWith("}");
  return openingBrace + fields.join(", ") + (isEmpty || fields.length === 0 ? "" : ",") + rest;
}

async function setPlaceholders(config: ConfigCommand, id: string, assignments: Assignment[]): Promise<void> {
  // Old values are removed first. A placeholder would inherit their style, and might become a block of text.
  const replaced = assignments.filter(({ replaces }) => replaces).map(({ path }) => pathArgument(path));
  // Even with nothing to remove, this has Pulumi check the file and write it out in UTF-8.
  if (replaced.length > 0 || assignments.length === 0) {
    await config("rm-all", "--path", "--", "stackyard:nothing", ...replaced);
  }
  const settings = assignments.map(({ path }, index) => {
    // The last key is a placeholder too, since the CLI's syntax for paths cannot spell every key.
    const key = `key-${id}-${index}`;
    const place = path.length === 1 ? `stackyard:${key}` : pathArgument([...path.slice(0, -1), key]);
    return `--plaintext=${place}=value-${id}-${index}`;
  });
  if (settings.length > 0) await config("set-all", "--path", ...settings);
}

/** `["shop:limits", "seats"]` becomes `shop:["limits"]["seats"]`. */
function pathArgument([key = "", ...inner]: string[]): string {
  const nameStart = key.lastIndexOf(":") + 1;
  const steps = [key.slice(nameStart), ...inner].map((step) => `["${step.replaceAll('"', '\\"')}"]`);
  return key.slice(0, nameStart) + steps.join("");
}

function harmedKeys(before: Listing, after: Listing, assignments: Assignment[]): Assignment[] {
  const assigned = new Set(assignments.map(({ path }) => path[0]));
  return Object.entries(before)
    .filter(([key, { value }]) => !assigned.has(key) && value !== after[key]?.value)
    .map(([key, { value = "", objectValue }]) => ({ path: [key], value: objectValue ?? value, replaces: true }));
}
