// The commands that show the service as a whole.

import { connect, type ApiFlags } from "../connect.js";
import { countOf, printJson, say, table } from "../view/text.js";

export async function overview(flags: ApiFlags): Promise<void> {
  const found = await connect(flags).overview();
  if (flags.json) return printJson(found);
  const { all, failed, awaitingApproval, drifted, held, behind } = found.stacks;
  const rows = found.versions.map(({ program, version, stacks, current, subject }) => [
    program,
    version ?? "",
    String(stacks),
    current ? "current" : "",
    subject ?? "",
  ]);
  say(
    `${countOf(all, "stack")}: ${failed} failed, ${awaitingApproval} await approval, ${drifted} drifted, ${held} held, ${behind} behind.`,
    `Deployments: ${found.deployments.running} running, ${found.deployments.queued} queued.${found.paused ? " All queues are paused." : ""}`,
    ...(rows.length > 0 ? table([["PROGRAM", "VERSION", "STACKS", "", ""], ...rows]) : []),
  );
}

export async function workers(flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).workers();
  if (flags.json) return printJson(items);
  if (items.length === 0) return say("No worker is running.");
  const rows = items.map(({ hostname, pid, pool, alive, running, slots, version, pulumi, sandbox }) => [
    `${hostname}:${pid}`,
    pool,
    alive ? "alive" : "silent",
    `${running} of ${slots}`,
    version,
    pulumi,
    sandbox ? "on" : "off",
  ]);
  say(...table([["WORKER", "POOL", "STATUS", "SLOTS", "STACKYARD", "PULUMI", "SANDBOX"], ...rows]));
}

export async function profiles(flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).profiles();
  if (flags.json) return printJson(items);
  const rows = items.map(({ name, provider }) => [name, provider]);
  say(...(rows.length > 0 ? table([["PROFILE", "PROVIDER"], ...rows]) : ["There are no profiles that you may use."]));
}
