import { failureOf } from "./activities.js";
import { StartOver, type Engine } from "./engine.js";

/** Writes an orphan into the state and has its provider read it. One that cannot be read is taken out again. */
export async function adopt(id: string, engine: Engine): Promise<void> {
  await engine.recover();
  const staged = await engine.activities.stageOrphan(id);
  for (;;) {
    try {
      await engine.run("adopt");
      return await engine.activities.settleOrphan(id, true);
    } catch (error) {
      if (error instanceof StartOver) continue;
      if (staged)
        await engine
          .repair()
          .then(() => engine.activities.settleOrphan(id, false))
          .catch(failureOf);
      throw error;
    }
  }
}
