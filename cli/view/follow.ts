import type { Stackyard } from "../../client/sdk/client.js";
import type { Deployment, ResourceEvent } from "../../model/deployment.js";
import { stackIdOf } from "../../model/names.js";
import { describeProgress } from "../../model/progress.js";
import { approvalLines, exitCodeOf, findingOf, reportLines, signOf } from "./deployment.js";
import { onInterrupt, openScreen, type Screen } from "./screen.js";
import { bar, paint, plain, printJson, say } from "./text.js";

export interface FollowFlags {
  json?: boolean;
  detach?: boolean;
  verbose?: boolean;
}

const SHOWN_AT_ONCE: number = 8;

/** Follows a deployment to its end, prints its result, and returns the exit code. */
export async function follow(client: Stackyard, accepted: Deployment, flags: FollowFlags): Promise<number> {
  const { id } = accepted;
  if (flags.detach) {
    if (flags.json) printJson(accepted);
    else say(id);
    return 0;
  }
  const screen = await openScreen(flags.json);
  const release = onInterrupt(screen, { cancel: `stackyard cancel ${id}`, follow: `stackyard logs --follow ${id}` });
  screen.print(
    `${stackIdOf(accepted)}: ${accepted.operation} accepted as ${id}`,
    ...(accepted.temporalUrl ? [paint("dim", accepted.temporalUrl)] : []),
  );
  const waiting = setTimeout(() => void explainWait(client, accepted, screen).catch(() => undefined), 3000);
  try {
    await show(client, accepted, screen, flags);
  } finally {
    clearTimeout(waiting);
    release();
    screen.close();
  }
  const final = await client.deployment(id);
  if (flags.json) printJson(final);
  else say(...reportLines(final));
  return exitCodeOf(final);
}

async function show(
  client: Stackyard,
  { id, progress, operation }: Deployment,
  screen: Screen,
  flags: FollowFlags,
): Promise<void> {
  const working = new Map<string, string>();
  const line = ({ op, type, name }: ResourceEvent, state: string): string =>
    `  ${signOf(op)} ${plain(`${type} ${name}`)}  ${state}`;
  let [step, partial] = ["", ""];
  for await (const { type, data } of client.events(id)) {
    if (type === "progress") progress = data;
    if (type === "step") {
      step = data.name;
      working.clear();
      if (data.status === "running" && !screen.live) screen.print(`${data.name}…`);
    }
    // What a preview or a drift check finds is printed whole, afterwards.
    if (
      type === "resource" &&
      step !== "preview" &&
      operation !== "detect-drift" &&
      data.op !== "replace" &&
      !flags.verbose
    ) {
      if (data.status === "started" && screen.live) working.set(data.urn, line(data, paint("dim", `${data.op}…`)));
      else if (data.status === "started") screen.print(line(data, `${data.op}…`));
      else {
        working.delete(data.urn);
        const done = step === "refresh" ? `found ${findingOf(data.op)}` : `${data.op} done`;
        screen.print(line(data, data.status === "failed" ? paint("red", `${data.op} failed`) : done));
      }
    }
    if (
      type === "log" &&
      (flags.verbose || (data.notice && !/^stackyard: (failed|cancelled|rejected|skipped):/.test(data.text)))
    ) {
      const lines = (partial + data.text).split("\n");
      partial = lines.pop() ?? "";
      if (lines.length > 0) screen.print(plain(lines.join("\n")));
    }
    if (type === "status" && data.status === "awaiting_approval") {
      const now = await client.deployment(id);
      if (now.status === "awaiting_approval") screen.print(...approvalLines(now));
    }
    screen.draw([
      ...[...working.values()].slice(0, SHOWN_AT_ONCE),
      `${bar(progress.percent / 100)} ${plain(describeProgress(progress))}`,
    ]);
  }
}

async function explainWait(client: Stackyard, accepted: Deployment, screen: Screen): Promise<void> {
  if ((await client.deployment(accepted.id)).status !== "queued") return;
  const reasons = {
    paused: "the stack is paused (stackyard resume)",
    "all-paused": "all stacks are paused (stackyard resume --all)",
    orphans: "the stack holds its queue until its possible orphans are dealt with (stackyard orphans)",
  };
  const { held } = await client.stack(stackIdOf(accepted));
  screen.print(
    `Still queued: ${held ? reasons[held] : "it waits for earlier deployments of the stack, or for a worker"}.`,
  );
}
