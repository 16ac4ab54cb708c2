import { all } from "../../client/sdk/client.js";
import type { Deployment } from "../../model/deployment.js";
import { StackyardError } from "../../model/errors.js";
import { parseStackId, stackIdOf } from "../../model/names.js";
import { describeChanges } from "../../model/progress.js";
import { connect, findDeployment, type ApiFlags } from "../connect.js";
import { outputLines, reportLines } from "../view/deployment.js";
import { labelsOf, stackLines } from "../view/stack.js";
import { plain, printJson, say, table } from "../view/text.js";

function deploymentTable(items: Deployment[]): string[] {
  if (items.length === 0) return ["There are no deployments."];
  const rows = items.map((item) => [
    ...[
      item.id,
      stackIdOf(item),
      item.operation,
      item.status === "running" ? `running ${item.progress.percent}%` : item.status,
    ],
    ...[
      item.createdAt.replace(/\.\d+/, ""),
      item.error?.code ?? (item.finishedAt ? describeChanges(item.changes) : ""),
    ],
  ]);
  return table([["ID", "STACK", "OPERATION", "STATUS", "CREATED", "RESULT"], ...rows]);
}

export async function status(reference: string | undefined, flags: ApiFlags & { limit?: number }): Promise<void> {
  const client = connect(flags);
  if (reference === undefined) {
    const { items } = await client.deployments({ limit: flags.limit ?? 20 });
    return flags.json ? printJson(items) : say(...deploymentTable(items));
  }
  if (!reference.includes("/")) {
    const deployment = await client.deployment(reference);
    if (flags.json) return printJson(deployment);
    const steps = table(
      deployment.steps.map((step) => [
        step.name,
        step.status,
        Object.keys(step.changes).length > 0 ? describeChanges(step.changes) : "",
      ]),
    );
    return say(
      ...reportLines(deployment),
      ...(steps.length > 0 ? ["Steps:"] : []),
      ...steps.map((line) => `  ${line}`),
      ...(deployment.temporalUrl ? [deployment.temporalUrl] : []),
    );
  }
  const [stack, { items }] = await Promise.all([
    client.stack(reference),
    client.deployments({ ...parseStackId(reference), limit: flags.limit ?? 5 }),
  ]);
  if (flags.json) printJson({ ...stack, deployments: items });
  else say(...stackLines(stack), "", ...deploymentTable(items));
}

export async function logs(reference: string, flags: ApiFlags & { follow?: boolean }): Promise<void> {
  const client = connect(flags);
  const { id } = await findDeployment(client, reference);
  if (!flags.follow) {
    const text = await client.logs(id);
    return flags.json ? printJson({ id, text }) : void process.stdout.write(plain(text));
  }
  for await (const event of client.events(id)) {
    if (flags.json) say(JSON.stringify(event));
    else if (event.type === "log") process.stdout.write(plain(event.data.text));
  }
}

export async function stacks(
  flags: ApiFlags & { project?: string; selector?: string; drifted?: boolean },
): Promise<void> {
  const [client, { project, selector, drifted }] = [connect(flags), flags];
  const items = await all((cursor) => client.stacks({ project, selector, drifted, cursor, limit: 500 }));
  if (flags.json) return printJson(items);
  if (items.length === 0) return say("There are no stacks.");
  const rows = items.map((item) => [
    ...[stackIdOf(item), item.program ?? "", `${item.resources}`],
    item.lastDeployment ? `${item.lastDeployment.operation} ${item.lastDeployment.status}` : "",
    [item.paused && "paused", item.drifted && "drifted", item.settings.protected && "protected", labelsOf(item)]
      .filter(Boolean)
      .join(" "),
  ]);
  say(...table([["STACK", "PROGRAM", "RESOURCES", "LAST", "NOTES"], ...rows]));
}

export async function outputs(
  stack: string,
  name: string | undefined,
  flags: ApiFlags & { showSecrets?: boolean },
): Promise<void> {
  const found = await connect(flags).outputs(stack, { showSecrets: flags.showSecrets });
  if (name === undefined)
    return flags.json ? printJson(found) : say(...outputLines(found).map((line) => line.slice(2)));
  if (!Object.hasOwn(found, name))
    throw new StackyardError(
      "not_found",
      `${stack} has no output "${name}". It has: ${Object.keys(found).join(", ") || "none"}.`,
    );
  const value = found[name];
  // Exactly as it is when piped, so that a kubeconfig can go straight to a file.
  if (typeof value === "string" && !flags.json) say(process.stdout.isTTY ? plain(value) : value);
  else printJson(value);
}
