import type { Engine } from "./engine.js";
import { ignoringFailure, StartOver } from "./errors.js";

/** Writes an orphan into the state and has its provider read it. One that cannot be read is taken out again. */
export async function adopt(id: string, engine: Engine): Promise<void> {
  await engine.recover();
  const staged = await engine.activities.stageOrphan(id);
  while (true) {
    try {
      await engine.run("adopt");
      await engine.activities.settleOrphan(id, true);
      return;
    } catch (error) {
      if (error instanceof StartOver) continue;
      if (staged) await ignoringFailure(() => unstage(id, engine));
      throw error;
    }
  }
}

async function unstage(id: string, engine: Engine): Promise<void> {
  await engine.compensate();
  await engine.activities.settleOrphan(id, false);
}

/** Deals with the possible orphans that need no person, for a stack whose deployment has ended without doing so. */
export async function settle(engine: Engine): Promise<void> {
  await engine.recover();
  await engine.settleOrphans();
}
