import type { Stackyard } from "../../client/sdk/index.js";
import { confirm, willAsk } from "../view/text.js";
/**
 * Asks about one stack, and gives the revision that it had before the question. The request sends that back, so an
 * answer that comes late does not act on a stack which has moved on. Undefined if nobody was asked.
 */
export async function confirmOnStack(
  client: Stackyard,
  stack: string,
  question: string,
  flags: { yes?: boolean },
): Promise<string | undefined> {
  if (!willAsk(flags)) return undefined;
  const { revision } = await client.stack(stack);
  await confirm(question, flags);
  return revision;
}
