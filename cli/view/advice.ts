// The service says what went wrong in words that fit the console too. This adds the flag or command that is the way on.
import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import type { Deployment } from "../../model/deployments/deployment.js";
import type { ErrorCode } from "../../model/errors.js";
import { stackIdOf } from "../../model/names.js";
import { fullNameOf } from "../declare/command.js";

interface Advice {
  code: ErrorCode;
  /** The commands that it is for, where the code has other causes too. `shared` covers each of its subcommands. */
  commands?: string[];
  /** `STACK` stands for the stack, and is filled in where that is known. */
  text: string;
}

export const adviceTable: Advice[] = [
  { code: "unauthorized", text: "Run `stackyard login`, or set STACKYARD_TOKEN to a valid token." },
  { code: "forbidden", text: "To see your rights: `stackyard whoami`" },
  { code: "stack_not_found", text: "To list the stacks: `stackyard stacks`" },
  {
    code: "stack_not_found",
    commands: ["configure"],
    text: "To configure a stack before its first update, add --create.",
  },
  { code: "unknown_version", text: "To list a program's versions: `stackyard versions PROGRAM`" },
  { code: "unknown_version", commands: ["rollout"], text: "To choose one program, add --program." },
  { code: "not_found", commands: ["adopt", "dismiss"], text: "To list the possible orphans: `stackyard orphans`" },
  { code: "not_found", commands: ["token"], text: "To list the tokens: `stackyard token list`" },
  { code: "not_found", commands: ["people"], text: "To list the people: `stackyard people`" },
  { code: "not_found", commands: ["shared"], text: "To list the sets: `stackyard shared`" },
  { code: "not_found", commands: ["unfreeze"], text: "To list the freezes: `stackyard freezes`" },
  { code: "not_found", commands: ["state"], text: "To list a state's versions: `stackyard state versions STACK`" },
  {
    code: "wrong_status",
    commands: ["rollback"],
    text: "Name a successful update with --to. To list the deployments: `stackyard status STACK`",
  },
  { code: "stack_protected", text: "To unprotect a stack: `stackyard configure STACK --no-protected`" },
  {
    code: "has_dependents",
    commands: ["state move"],
    text: "Add --together. If Stackyard does not manage one of them, name it too, and give its backend with --from.",
  },
  {
    code: "has_dependents",
    commands: ["destroy", "release", "forget"],
    text: "To see what depends on it: `stackyard graph STACK`",
  },
  { code: "wrong_pool", text: "To move a stack to another pool: `stackyard configure STACK --pool POOL`" },
  { code: "deletes_refused", text: "To allow deletes, send the request again with --allow-deletes." },
  {
    code: "edit_refused",
    commands: ["state restore"],
    text: "To restore a state that lacks some of today's resources, add --allow-deletes.",
  },
  {
    code: "edit_refused",
    commands: ["state remove"],
    text: "To remove what depends on it too, add --dependents. To choose among resources with one URN, add --id.",
  },
  {
    code: "edit_refused",
    commands: ["state import"],
    text: "Name its parent with --parent, or its provider with --provider.",
  },
  {
    code: "edit_refused",
    commands: ["state remove", "state rename", "state protect", "state unprotect"],
    text: "To list the resources: `stackyard resources STACK`",
  },
  { code: "locked", text: "If its holder is gone, remove the lock: `stackyard unlock STACK`" },
  { code: "hook_interrupted", text: "To run the hook again: `stackyard retry STACK`" },
  { code: "hook_interrupted", text: "To go on without it, send the request again with --skip-hook NAME." },
  { code: "hook_failed", commands: ["destroy"], text: "To go on without it, add --skip-hook NAME." },
  { code: "check_failed", text: "To see what was sent: `stackyard measurements STACK`" },
  { code: "check_inconclusive", text: "The update is in place. To run the checks again: `stackyard check STACK`" },
  { code: "timeout", text: "To give it longer, add --timeout." },
  { code: "resources_gone", text: "To accept the loss: `stackyard refresh STACK`" },
  { code: "backend_mismatch", text: "Only if its state is gone for good: `stackyard forget STACK`" },
  { code: "state_damaged", text: "To restore a state in the store: `stackyard state restore STACK --to VERSION`" },
];

function adviceFor(code: string, command: string, stack: string = "STACK"): string[] {
  const isFor = (name: string): boolean => command === name || command.startsWith(`${name} `);
  const rows = adviceTable.filter((row) => row.code === code && (row.commands?.some(isFor) ?? true));
  return rows.map(({ text }) => text.replace(/\bSTACK\b/, stack));
}

/** What to add to the API's refusal of a command. */
export function adviceOnRefusal(code: string, command: CommandUnknownOpts): string[] {
  const name = fullNameOf(command);
  // These are the ways to get a token, so advice about one's token would lead in a circle.
  if (name === "login" || name === "ci-token") return [];
  const stack = /^[\w.-]+\/[\w.-]+$/.exec(command.args[0] ?? "")?.[0];
  return adviceFor(code, name, command.registeredArguments[0]?.name().includes("stack") ? stack : undefined);
}

/** What to add to the error of a deployment that has failed. */
export function adviceOnFailure(deployment: Deployment): string[] {
  const { error } = deployment;
  // These are about whoever asked for the deployment, who may not be the reader.
  if (!error || error.code === "forbidden" || error.code === "unauthorized") return [];
  return adviceFor(error.code, commandOf(deployment), stackIdOf(deployment));
}

/** The command that asks for such a deployment. */
function commandOf({ operation, request }: Deployment): string {
  if (operation === "move-state") return "state move";
  if (request?.restore !== undefined || request?.restoreVersion !== undefined) return "state restore";
  const [edit] = (request?.edits ?? []) as { action: string }[];
  return edit ? `state ${edit.action}` : operation;
}
