// The commands that show the service as a whole.
import { connect } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import { countOf, listTable, printJson, printResult, say, table } from "../view/text.js";

export async function overview(flags: ApiFlags): Promise<void> {
  const found = await connect(flags).overview();
  if (flags.json) return printJson(found);
  const { all, awaitingApproval, drifted, held, behind } = found.stacks;
  const { failed, "partly-updated": partly, "drift-check-failed": unchecked } = found.conditions;
  const rows = found.versions.map(({ program, version, stacks, current, subject }) => [
    program,
    version ?? "",
    String(stacks),
    current ? "current" : "",
    subject ?? "",
  ]);
  say(
    `${countOf(all, "stack")}: ${failed} failed, ${partly} partly updated, ${unchecked} with a failed drift check, ${awaitingApproval} await approval, ${drifted} drifted, ${held} held, ${behind} behind.`,
    `Deployments: ${found.deployments.running} running, ${found.deployments.queued} queued.${found.paused ? " All queues are paused." : ""}`,
    ...(rows.length > 0 ? table([["PROGRAM", "VERSION", "STACKS", "", ""], ...rows]) : []),
  );
}

export async function workers(flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).workers();
  const rows = items.map(({ hostname, pid, pool, alive, running, slots, version, pulumi, sandbox }) => [
    `${hostname}:${pid}`,
    pool,
    alive ? "alive" : "silent",
    `${running} of ${slots}`,
    version,
    pulumi,
    sandbox ? "on" : "off",
  ]);
  const header = ["WORKER", "POOL", "STATUS", "SLOTS", "STACKYARD", "PULUMI", "SANDBOX"];
  printResult(flags, items, listTable(header, rows, "No worker is running."));
}

export async function profiles(flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).profiles();
  const rows = items.map(({ name, provider }) => [name, provider]);
  printResult(flags, items, listTable(["PROFILE", "PROVIDER"], rows, "There are no profiles that you may use."));
}
