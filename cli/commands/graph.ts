import { connect, readUpTo } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import { graphLines, mermaidLines } from "../view/graph.js";
import { printResult } from "../view/text.js";

/** How many dependents are shown without `--limit`. Mermaid refuses more than 500 edges by default. */
const DEFAULT_LIMIT = 200;

export async function graph(stack: string, flags: ApiFlags & { mermaid?: boolean; limit?: number }): Promise<void> {
  const client = connect(flags);
  const found = await readUpTo(flags.limit ?? DEFAULT_LIMIT, (page) => client.graph(stack, page));
  printResult(flags, found, flags.mermaid ? mermaidLines(found) : graphLines(found));
}
