// Gives a stack in the store a key of its own, in place of its passphrase or its key service.
import { stackNotFound, StackyardError } from "../model/errors.js";
import { recordStep } from "../service/deployments/steps.js";
import { finishRekey } from "../service/state/rekey.js";
import { stackKeyCipher } from "../state/secrets/ciphers.js";
import { ensureStackKey } from "../state/secrets/stack-keys.js";
import { concealSecrets } from "../state/secrets/values.js";
import { packState } from "../state/write.js";
import { ownFileOf } from "./config/stack-file.js";
import type { Context } from "./session/context.js";
import { rowsOnceIdle } from "./session/rows.js";
import { openSession } from "./session/session.js";
import { recordingFailure } from "./session/steps.js";
import { obstacleToNewKey } from "./state/obstacles.js";
import { findState } from "./state/read.js";
import { namesNoProvider } from "./state/stored.js";

export async function rekey(context: Context, id: string): Promise<void> {
  const step = { name: "rekey", startedAt: Date.now() } as const;
  const { row, stack } = await rowsOnceIdle(context, id);
  if (row.applied) return;
  await recordingFailure(context, id, step, async () => {
    const session = await openSession(context, stack, row);
    const { stored } = session;
    if (!stored)
      throw refusal("Only a stack in Stackyard's store can have a key of its own. Move its state there first.");
    if ((await ownFileOf(session))?.header) {
      throw refusal(
        "The stack's own file names its secrets provider. Deploy it once without those lines and its secrets.",
      );
    }
    if (stored.header && namesNoProvider(stored.header)) {
      await recordStep(context, id, { ...step, status: "skipped", notice: "the stack has a key of its own already" });
      return;
    }
    const obstacle = await obstacleToNewKey(session);
    if (obstacle) throw refusal(obstacle);

    const revealed = await findState(session, true);
    if (!revealed) throw stackNotFound(stack.id);
    const cipher = stackKeyCipher(stack.id, await ensureStackKey(stored.states, stack.id));
    const packed = packState(stored.states, stack.id, concealSecrets(revealed, cipher));
    await finishRekey(context, id, stack, packed, step.startedAt);
  });
}

function refusal(why: string): StackyardError {
  return new StackyardError("invalid_request", `${why} Nothing was changed.`);
}
