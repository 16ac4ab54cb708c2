import { withShell, type Shell } from "../../engine/pulumi.js";
import { StateServer } from "../../state/server/server.js";
import type { Session } from "./session.js";

/**
 * Lets `work` run short Pulumi commands on the session's stack, with these further files. A state in the store is
 * served to them read-only.
 */
export async function withStackShell<T>(
  { context, layout, sensitive, stored }: Session,
  work: (shell: Shell) => Promise<T>,
  files: Record<string, string> = {},
): Promise<T> {
  const { pulumi, workRoot, shortCommands } = context;
  // They take turns, so that a thousand deployments that start together do not all read their state at once.
  await shortCommands.acquire();
  let server: StateServer | undefined;
  try {
    server = stored && (await StateServer.start(stored.states.db, stored.access));
    const own = { ...layout, env: { ...layout.env, ...server?.env }, files: { ...layout.files, ...files } };
    return await withShell({ pulumi, workRoot, sensitive, layout: own }, work);
  } finally {
    shortCommands.release();
    await server?.close();
  }
}
