import { handOverOutputs } from "../../service/outputs-handover.js";
import { getStack } from "../../store/stacks.js";
import type { Context } from "../context.js";
import { openSession } from "../session.js";

/** Only a worker can decrypt a stack's outputs. What this returns is kept in Temporal's history. */
export async function readOutputs(context: Context, stackId: string): Promise<string> {
  const session = await openSession(context, await getStack(context.store.db, stackId));
  const args = ["stack", "output", "--json", "--show-secrets", "--stack", session.stackName];
  const json = await session.shell((shell) => shell.run(args));
  return handOverOutputs(context.store, stackId, json);
}

export async function readExport(context: Context, stackId: string, showSecrets: boolean): Promise<string> {
  const session = await openSession(context, await getStack(context.store.db, stackId));
  const args = ["stack", "export", "--stack", session.stackName, ...(showSecrets ? ["--show-secrets"] : [])];
  return handOverOutputs(context.store, stackId, await session.shell((shell) => shell.run(args)));
}
