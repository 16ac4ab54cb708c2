import type { FailureScope } from "../../model/failures/failures.js";
import { stackIdOf } from "../../model/names.js";
import { connect, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import { asFlags } from "../request.js";
import { printList, type ListFlags } from "../view/csv.js";
import { failureGroupLines } from "../view/failures.js";

export async function failures(flags: ApiFlags & ListFlags & FailureScope): Promise<void> {
  const client = connect(flags);
  const { project, selector, program } = flags;
  const scope = { project, selector, program };
  const groups = await readAll((page) => client.failures({ ...scope, ...page }));
  printList(groups, flags, {
    lines: () => failureGroupLines(groups, asFlags(scope)),
    columns: ["cause", "count", "destroys", "since", "latest", "code", "message", "example"],
    cells: ({ example }) => ({ example: stackIdOf(example) }),
  });
}
