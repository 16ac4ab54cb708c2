import { getStack } from "../store/rows.js";
import type { Context } from "./context.js";
import { openSession } from "./engine/session.js";

/** Only a worker can decrypt a stack's outputs. They pass through Temporal's history sealed with the store's key. */
export async function readOutputs(context: Context, stackId: string): Promise<string> {
  const session = await openSession(context, await getStack(context.store.db, stackId));
  const json = await session.shell((shell) =>
    shell.run(["stack", "output", "--json", "--show-secrets", "--stack", session.stackName]),
  );
  return context.store.keys.seal(json, stackId);
}
