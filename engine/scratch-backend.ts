// A backend in a command's own folder, for what the CLI can do only on a stack that it may change.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { SecretsHeader } from "../model/run.js";
import type { State } from "../state/snapshot.js";
import { withShell, type Shell } from "./pulumi.js";
import type { Session } from "./session.js";

export const SCRATCH_BACKEND: string = "file://.";
const STACK: string = "scratch";

/** A new salt for the session's passphrase. */
export function newPassphraseHeader(session: Session): Promise<SecretsHeader> {
  return withScratchStack(session, (_shell, header) => Promise.resolve(header));
}

/** Encrypts the secrets of a state, which has them in the clear, with the session's passphrase. */
export function encryptWithPassphrase(session: Session, state: State): Promise<State> {
  return withScratchStack(session, async (shell, { encryptionsalt: salt = "" }) => {
    const deployment = { ...state.deployment, secrets_providers: { type: "passphrase", state: { salt } } };
    // The resources' URNs name another stack, which takes `--force`.
    await shell.run(["stack", "import", "--force"], JSON.stringify({ ...state, deployment }));
    return JSON.parse(await shell.run(["stack", "export"])) as State;
  });
}

function withScratchStack<T>(session: Session, work: (shell: Shell, header: SecretsHeader) => Promise<T>): Promise<T> {
  const { context, sensitive } = session;
  const layout = { ...session.layout, env: { ...session.layout.env, PULUMI_BACKEND_URL: SCRATCH_BACKEND } };
  return withShell({ pulumi: context.pulumi, workRoot: context.workRoot, layout, sensitive }, async (shell) => {
    await shell.run(["stack", "init", STACK]);
    const { encryptionsalt } = JSON.parse(
      await readFile(join(shell.cwd, `Pulumi.${STACK}.json`), "utf8"),
    ) as SecretsHeader;
    return work(shell, { encryptionsalt });
  });
}
