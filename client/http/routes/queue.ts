import { z } from "zod";
import { StackyardError } from "../../../model/errors.js";
import { stackIdOf } from "../../../model/names.js";
import { stackSchema } from "../../../model/stack.js";
import { getFlag, setFlag } from "../../../store/flags.js";
import { getStack, updateStack } from "../../../store/rows.js";
import { describeStack } from "../../../store/stack-views.js";
import { problems, stackParams as params, type Routes } from "../shared.js";

/** A pause lets the running deployment finish, and keeps queued ones from starting. */
export const queueRoutes: Routes = (app, { api: { store, temporal } }, done) => {
  const tags = ["Queues"];
  const response = { 200: z.object({ paused: z.boolean() }), ...problems };

  app.get("/queue", { schema: { tags, summary: "Whether all queues are paused", response } }, async () => ({
    paused: (await getFlag(store.db, "paused")) === "true",
  }));

  for (const [action, paused] of [
    ["pause", true],
    ["resume", false],
  ] as const) {
    app.post(
      `/queue/${action}`,
      { schema: { tags, summary: `${action} all queues`, response } },
      async ({ caller }) => {
        if (caller.projects)
          throw new StackyardError("forbidden", `The token "${caller.name}" is limited to some projects.`);
        // The sweep wakes the stacks, a batch at a time.
        await setFlag(store.db, "paused", String(paused));
        return { paused };
      },
    );

    const schema = { tags, summary: `${action} a stack's queue`, params, response: { 200: stackSchema, ...problems } };
    app.post(`/stacks/:project/:stack/${action}`, { schema }, async ({ params }) => {
      const row = await getStack(store.db, stackIdOf(params));
      await updateStack(store.db, row, { paused: Number(paused) });
      const stack = await describeStack(store, row.id, false);
      if (stack.queued > 0 && !stack.held) void temporal.wakeStack(row.id);
      return stack;
    });
  }
  done();
};
