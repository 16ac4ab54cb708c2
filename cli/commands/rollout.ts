import { setTimeout as sleep } from "node:timers/promises";
import { all, type Stackyard } from "../../client/sdk/client.js";
import { ApiError } from "../../client/sdk/http.js";
import { stackIdOf } from "../../model/names.js";
import type { Rollout, RolloutAction } from "../../model/rollout.js";
import { connect, type ApiFlags } from "../connect.js";
import { exitCodes } from "../exit-codes.js";
import { inputsSchema, readSet } from "../request.js";
import { diffLines } from "../view/deployment.js";
import { onInterrupt, openScreen } from "../view/screen.js";
import { bar, confirm, paint, plain, printJson, say, table } from "../view/text.js";

interface StartFlags
  extends ApiFlags, Partial<Pick<Rollout["plan"], "selector" | "project" | "maxParallel" | "maxFailures" | "message">> {
  set?: string[];
  waves?: string;
  soak?: number;
  approveWaves?: boolean;
  dryRun?: boolean;
  destroy?: boolean;
  allowDeletes?: boolean;
  rollbackOnFailure?: boolean;
  yes?: boolean;
  detach?: boolean;
}

export async function start(flags: StartFlags): Promise<number> {
  const client = connect(flags);
  const { json, url, yes, detach, destroy, soak, waves, set: pairs, ...plan } = flags;
  const { items } = await client.stacks({ selector: plan.selector, project: plan.project });
  const set =
    pairs && (await readSet(pairs, await inputsSchema(client, items.find((stack) => stack.program)?.program)));
  if (destroy)
    await confirm(`Destroy every stack that matches, such as ${items.slice(0, 3).map(stackIdOf).join(", ")}?`, flags);
  const rollout = await client.startRollout({
    ...plan,
    set,
    operation: destroy ? "destroy" : "up",
    waves: waves?.split(",").map((wave) => (/^\s*\d+\s*$/.test(wave) ? Number(wave) : wave.trim())),
    soakSeconds: soak,
  });
  if (!detach) return follow(client, rollout, flags);
  if (json) printJson(rollout);
  else say(rollout.id);
  return 0;
}

export async function steer(
  action: RolloutAction,
  id: string,
  flags: ApiFlags & { detach?: boolean },
): Promise<number | void> {
  const client = connect(flags);
  const rollout = await client.steerRollout(id, action);
  return flags.detach || action === "pause" || action === "cancel"
    ? report(client, rollout, flags)
    : follow(client, rollout, flags);
}

export async function status(id: string, flags: ApiFlags & { follow?: boolean }): Promise<number | void> {
  const client = connect(flags);
  return (flags.follow ? follow : report)(client, await client.rollout(id), flags);
}

export async function list(flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).rollouts();
  if (flags.json) return printJson(items);
  const rows = items.map(({ id, status, plan, counts, createdAt }) => [
    id,
    status,
    plan.selector ?? `project ${plan.project}`,
    tallyOf(counts),
    createdAt,
  ]);
  say(
    ...(rows.length > 0
      ? table([["ID", "STATUS", "STACKS", "RESULTS", "CREATED"], ...rows])
      : ["There are no rollouts."]),
  );
}

async function follow(client: Stackyard, rollout: Rollout, flags: ApiFlags): Promise<number> {
  const { id } = rollout;
  const screen = await openScreen(flags.json);
  const release = onInterrupt(screen, {
    cancel: `stackyard rollout cancel ${id}`,
    follow: `stackyard rollout status --follow ${id}`,
  });
  const printed = new Set<string>();
  try {
    while (rollout.status === "running" || rollout.status === "soaking" || rollout.counts.running > 0) {
      const lines = waveLines(rollout, screen.live);
      if (screen.live) screen.draw(lines);
      else screen.print(...lines.filter((line) => !printed.has(line) && printed.add(line)));
      await sleep(500);
      const last = rollout;
      rollout = await client
        .rollout(id)
        .catch((error: unknown) =>
          error instanceof ApiError && error.passing ? last : Promise.reject(error as Error),
        );
    }
  } finally {
    release();
    screen.close();
  }
  await report(client, rollout, flags);
  if (rollout.status === "succeeded") return exitCodes.succeeded;
  return rollout.status === "failed" || rollout.status === "halted" ? exitCodes.failed : exitCodes.stopped;
}

const tallyOf = (counts: Rollout["counts"]): string =>
  Object.entries(counts)
    .flatMap(([status, count]) => (count > 0 ? `${count} ${status}` : []))
    .join(", ");

function waveLines({ id, status, reason, soakUntil, waves }: Rollout, bars: boolean): string[] {
  const title = `Rollout ${id}: ${status.replace("_", " ")}${soakUntil ? ` until ${soakUntil}` : ""}${reason ? ` (${plain(reason)})` : ""}`;
  const lines = waves.map((counts, index) => {
    const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
    const done = total - counts.pending - counts.running;
    return `  wave ${index + 1}  ${bars ? `${paint(counts.failed > 0 ? "red" : "green", bar(done / total))}  ` : ""}${done}/${total}  ${tallyOf(counts)}`;
  });
  return [title, ...lines];
}

async function report(client: Stackyard, rollout: Rollout, flags: ApiFlags): Promise<void> {
  const { id, status, plan } = rollout;
  const failed = await all((cursor) => client.rolloutStacks(id, { status: "failed", cursor, limit: 500 }));
  const groups = plan.dryRun ? (await client.rolloutChanges(id)).items : undefined;
  if (flags.json) return printJson({ ...rollout, failed, groups });
  say(...waveLines(rollout, process.stdout.isTTY));
  for (const { stacks, diff } of groups ?? []) {
    const names = stacks.slice(0, 5).join(", ") + (stacks.length > 5 ? ", …" : "");
    say(
      `${stacks.length} stack${stacks.length > 1 ? "s" : ""} (${names}):`,
      ...(diff.length > 0 ? diffLines(diff) : ["  no changes"]),
    );
  }
  if (failed.length > 0)
    say(
      "Failed:",
      ...table(failed.slice(0, 20).map((member) => [stackIdOf(member), member.error ?? ""])).map((line) => `  ${line}`),
    );
  const next = {
    halted: "retry, resume, rollback or cancel",
    paused: "resume or cancel",
    awaiting_approval: "approve or cancel",
    failed: "retry or rollback",
  };
  if (status in next && !plan.dryRun) say(`Next: stackyard rollout <${next[status as keyof typeof next]}> ${id}`);
}
