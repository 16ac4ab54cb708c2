// The commands that show deployments, logs, stacks and outputs.
import { mapKeys } from "es-toolkit/object/mapKeys";
import type { Stackyard } from "../../client/sdk/client.js";
import type { StackFilter } from "../../client/sdk/filters.js";
import type { Deployment } from "../../model/deployments/deployment.js";
import type { DeploymentSearch } from "../../model/deployments/search.js";
import { StackyardError } from "../../model/errors.js";
import { parseStackId, stackIdOf } from "../../model/names.js";
import type { StackSummary } from "../../model/stacks/stack.js";
import { connect, findDeployment, isStackId, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import type { SearchFlags } from "../declare/inspect.js";
import { timeOf, usageError } from "../request.js";
import { printList, type ListFlags, type ListView } from "../view/csv.js";
import {
  deploymentTable,
  madeLines,
  outputTable,
  reportLines,
  requesterLines,
  requestLines,
  stepLines,
} from "../view/deployment.js";
import { failedStackTable, stackLines, stackTable } from "../view/stack.js";
import { plain, printJson, printResult, say } from "../view/text.js";

type StatusFlags = ApiFlags & ListFlags & SearchFlags & { limit?: number };

/** How many deployments `status` lists without `--limit`. */
const defaultLimits = { ofFleet: 20, ofStack: 5 };

const deploymentView: ListView<Deployment> = {
  lines: deploymentTable,
  columns: [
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
  ],
  cells: (deployment) => ({ stack: stackIdOf(deployment), error: deployment.error?.message }),
};

const stackView: ListView<StackSummary> = {
  lines: stackTable,
  columns: ["stack", "program", "version", "behind", "resources", "lastUpdate", "drifted", "paused", "expiresAt"],
  cells: (summary) => ({
    stack: stackIdOf(summary),
    lastUpdate: summary.lastUpdate?.status,
    ...mapKeys(summary.labels, (_value, key) => `labels.${key}`),
  }),
};

const failedStackView: ListView<StackSummary> = {
  lines: failedStackTable,
  columns: stackView.columns,
  cells: (summary) => ({
    ...stackView.cells?.(summary),
    ...mapKeys(summary.failure ?? {}, (_value, key) => `failure.${String(key)}`),
  }),
};

export function status(reference: string | undefined, flags: StatusFlags): Promise<void> {
  const client = connect(flags);
  if (reference === undefined) return showRecentDeployments(client, flags);
  if (isStackId(reference)) return showStack(client, reference, flags);
  if (Object.values(searchOf(flags)).some((value) => value !== undefined))
    throw usageError("Filters go with a list. Name a stack or nothing, in place of the deployment.");
  return showDeployment(client, reference, flags);
}

function searchOf({ since, until, actor, error, cause }: SearchFlags): DeploymentSearch {
  return { since: timeOf(since), until: timeOf(until), actor, error, cause };
}

async function showRecentDeployments(client: Stackyard, flags: StatusFlags): Promise<void> {
  const { items } = await client.deployments({ ...searchOf(flags), limit: flags.limit ?? defaultLimits.ofFleet });
  printList(items, flags, deploymentView);
}

async function showStack(client: Stackyard, id: string, flags: StatusFlags): Promise<void> {
  const filter = { ...parseStackId(id), ...searchOf(flags), limit: flags.limit ?? defaultLimits.ofStack };
  const [stack, deployments] = await Promise.all([client.stack(id), client.deployments(filter)]);
  if (flags.json) printJson({ ...stack, deployments: deployments.items });
  else if (flags.csv) printList(deployments.items, flags, deploymentView);
  else say(...stackLines(stack), "", ...deploymentTable(deployments.items));
}

async function showDeployment(client: Stackyard, id: string, flags: StatusFlags): Promise<void> {
  const deployment = await client.deployment(id);
  if (flags.json) return printJson(deployment);
  if (flags.csv) return printList([deployment], flags, deploymentView);
  // The report of a deployment that has not succeeded shows its request already.
  const request = deployment.status === "succeeded" ? requestLines(deployment) : [];
  const version = deployment.version ? [`Version: ${deployment.version}`] : [];
  const worker = deployment.worker ? [`Worker: ${deployment.worker}, in the pool ${deployment.pool}`] : [];
  say(
    ...reportLines(deployment),
    ...requesterLines(deployment),
    ...madeLines(deployment),
    ...version,
    ...worker,
    ...request,
    ...stepLines(deployment),
  );
  if (deployment.temporalUrl) say(deployment.temporalUrl);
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
  const { project, selector, program, version, behind, drifted, failed, held, awaitingApproval, stale } = flags;
  const filter = { project, selector, program, version, behind, drifted, failed, held, awaitingApproval, stale };
  const { cause } = flags;
  if (flags.export) {
    const rows = await readAll((page) => client.exportStacks({ ...filter, cause, q: flags.search, ...page }));
    // The YAML library is loaded only here, since it would slow the start of every other command of this file.
    const { listAsYaml } = await import("../../files/tenants-yaml.js");
    return printResult(flags, { stacks: rows }, listAsYaml(rows).trimEnd());
  }
  const items = await readAll((page) => client.stacks({ ...filter, cause, q: flags.search, ...page }));
  printList(items, flags, failed || cause !== undefined ? failedStackView : stackView);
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
