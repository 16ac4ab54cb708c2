import { StackyardError } from "../../model/errors.js";
import type { Stack, StackPatch } from "../../model/stack.js";
import { connect, type ApiFlags } from "../connect.js";
import { splitPair } from "../request.js";
import { stackLines } from "../view/stack.js";
import { printJson, say } from "../view/text.js";

interface ConfigureFlags
  extends ApiFlags, Pick<StackPatch, "protected" | "holdOnOrphans" | "rollbackOnFailure" | "supersede"> {
  label?: string[];
  requireApproval?: "always" | "destructive" | "never";
  drift?: string | false;
  repair?: boolean;
  ttl?: number | false;
  dependsOn?: string[] | false;
  create?: boolean;
}

export async function configure(stack: string, flags: ConfigureFlags): Promise<void> {
  const { holdOnOrphans, rollbackOnFailure, supersede, requireApproval, drift, repair, ttl, dependsOn } = flags;
  if (repair && !drift) throw new StackyardError("invalid_request", "--repair goes with --drift.");
  const labels = flags.label?.map((text) =>
    /^[^=]+-$/.test(text) ? ([text.slice(0, -1), null] as const) : splitPair("--label", text),
  );
  const patch: StackPatch = {
    ...{ protected: flags.protected, holdOnOrphans, rollbackOnFailure, supersede },
    labels: labels && Object.fromEntries<string | null>(labels),
    requireApproval:
      requireApproval && (requireApproval === "destructive" ? requireApproval : requireApproval === "always"),
    drift: drift === undefined ? undefined : drift === false ? null : { cron: drift, repair },
    ttlSeconds: ttl === false ? null : ttl,
    dependsOn: dependsOn === false ? [] : dependsOn,
  };
  const result = await connect(flags).configure(stack, patch, { create: flags.create });
  if (flags.json) printJson(result);
  else say(...stackLines(result));
}

async function setPaused(
  action: "pause" | "resume",
  stack: string | undefined,
  flags: ApiFlags & { all?: boolean },
): Promise<void> {
  if (!stack === !flags.all) throw new StackyardError("invalid_request", "Give either a stack or --all.");
  const client = connect(flags);
  const result = stack ? await client[action](stack) : await client[`${action}All`]();
  if (flags.json) return printJson(result);
  const { held } = result as Partial<Stack>;
  const still = action === "resume" && held ? ` It is still held: ${held}.` : "";
  say(
    `${stack ?? "All stacks"}: ${action === "pause" ? "paused. What is running finishes, and nothing else starts." : "resumed."}${still}`,
  );
}

export const pause = (stack: string | undefined, flags: ApiFlags): Promise<void> => setPaused("pause", stack, flags);
export const resume = (stack: string | undefined, flags: ApiFlags): Promise<void> => setPaused("resume", stack, flags);
