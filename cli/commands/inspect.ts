// The commands that show deployments, logs, stacks and outputs.
import { mapKeys } from "es-toolkit/object/mapKeys";
import { pick } from "es-toolkit/object/pick";
import type { StackFilter } from "../../client/sdk/types.js";
import type { Deployment } from "../../model/deployments/deployment.js";
import { StackyardError } from "../../model/errors.js";
import { parseStackId, stackIdOf } from "../../model/names.js";
import { connect, findDeployment, isStackId, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import type { SearchFlags } from "../declare/inspect.js";
import { timeOf, usageError } from "../request.js";
import { printList, type ListFlags } from "../view/csv.js";
import { deploymentTable, detailLines, outputTable } from "../view/deployment.js";
import { failedStackTable, stackLines, stackTable } from "../view/stack.js";
import { plain, printJson, printResult, say } from "../view/text.js";

type StatusFlags = ApiFlags & ListFlags & SearchFlags & { limit?: number };

/** How many deployments `status` lists without `--limit`. */
const defaultLimits = { ofFleet: 20, ofStack: 5 };

const deploymentColumns = [
  "id",
  "stack",
  "operation",
  "status",
  "requestedBy",
  "message",
  "version",
  "createdAt",
  "finishedAt",
  "error",
] as const;

export async function status(reference: string | undefined, flags: StatusFlags): Promise<void> {
  const client = connect(flags);
  const { since, until, actor, error, cause, limit } = flags;
  const search = { since: timeOf(since), until: timeOf(until), actor, error, cause };
  if (reference === undefined) {
    const { items } = await client.deployments({ ...search, limit: limit ?? defaultLimits.ofFleet });
    return printDeployments(items, flags, deploymentTable);
  }
  if (isStackId(reference)) {
    const filter = { ...parseStackId(reference), ...search, limit: limit ?? defaultLimits.ofStack };
    const [stack, { items }] = await Promise.all([client.stack(reference), client.deployments(filter)]);
    if (flags.json) return printJson({ ...stack, deployments: items });
    return printDeployments(items, flags, () => [...stackLines(stack), "", ...deploymentTable(items)]);
  }
  if (Object.values(search).some((value) => value !== undefined))
    throw usageError("Filters go with a list. Name a stack or nothing, in place of the deployment.");
  const deployment = await client.deployment(reference);
  if (flags.json) return printJson(deployment);
  printDeployments([deployment], flags, () => detailLines(deployment));
}

function printDeployments(deployments: Deployment[], flags: ListFlags, lines: (items: Deployment[]) => string[]): void {
  printList(deployments, flags, {
    lines,
    columns: deploymentColumns,
    cells: (deployment) => ({ stack: stackIdOf(deployment), error: deployment.error?.message }),
  });
}

export async function logs(reference: string, flags: ApiFlags & { follow?: boolean; search?: string }): Promise<void> {
  const client = connect(flags);
  const { id } = await findDeployment(client, reference);
  if (flags.follow) {
    for await (const event of client.events(id)) {
      if (flags.json) say(JSON.stringify(event));
      else if (event.type === "log") process.stdout.write(plain(event.data.text));
    }
    return;
  }
  if (flags.search !== undefined) {
    const lines = await readAll(({ cursor, limit }) =>
      client.logLines(id, { q: flags.search, from: Number(cursor ?? 1), limit }),
    );
    const numbered = lines.map(({ number, text }) => `${number}: ${plain(text)}`);
    return printResult(flags, lines, numbered);
  }
  const text = await client.logs(id);
  if (flags.json) printJson({ id, text });
  else process.stdout.write(plain(text));
}

export async function stacks(
  flags: ApiFlags & ListFlags & StackFilter & { search?: string; export?: boolean },
): Promise<void> {
  const client = connect(flags);
  const states = pick(flags, ["behind", "drifted", "failed", "cause", "held", "awaitingApproval", "stale"]);
  const filter = { ...pick(flags, ["project", "selector", "program", "version"]), ...states, q: flags.search };
  if (flags.export) {
    const rows = await readAll((page) => client.exportStacks({ ...filter, ...page }));
    // The YAML library is loaded only here, since it would slow the start of every other command of this file.
    const { listAsYaml } = await import("../../files/tenants-yaml.js");
    return printResult(flags, { stacks: rows }, listAsYaml(rows).trimEnd());
  }
  const items = await readAll((page) => client.stacks({ ...filter, ...page }));
  const showsFailures = flags.failed || flags.cause !== undefined;
  printList(items, flags, {
    lines: showsFailures ? failedStackTable : stackTable,
    columns: ["stack", "program", "version", "behind", "resources", "lastUpdate", "drifted", "paused", "expiresAt"],
    cells: (summary) => ({
      stack: stackIdOf(summary),
      lastUpdate: summary.lastUpdate?.status,
      ...mapKeys(summary.labels, (_value, key) => `labels.${key}`),
      ...(showsFailures && mapKeys(summary.failure ?? {}, (_value, key) => `failure.${String(key)}`)),
    }),
  });
}

export async function outputs(
  stack: string,
  name: string | undefined,
  flags: ApiFlags & { showSecrets?: boolean },
): Promise<void> {
  const found = await connect(flags).outputs(stack, { showSecrets: flags.showSecrets });
  if (name === undefined) return printResult(flags, found, outputTable(found));
  if (!Object.hasOwn(found, name)) {
    const names = Object.keys(found).join(", ") || "none";
    throw new StackyardError("not_found", `${stack} has no output "${name}". It has: ${names}.`);
  }

  const value = found[name];
  if (flags.json || typeof value !== "string") return printJson(value);
  // In a pipe the text is left exactly as it is, so that a kubeconfig can go straight to a file.
  say(process.stdout.isTTY ? plain(value) : value);
}
