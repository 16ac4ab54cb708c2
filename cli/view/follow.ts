import type { Stackyard } from "../../client/sdk/client.js";
import type { Deployment, DeploymentEvent, Progress, ResourceEvent } from "../../model/deployments/deployment.js";
import { describeProgress } from "../../model/deployments/progress.js";
import { stepTitleOf } from "../../model/deployments/titles.js";
import { stackIdOf } from "../../model/names.js";
import { exitCodes } from "../exit-codes.js";
import { approvalLines, findingOf, reportLines, signOf, subjectOf } from "./deployment.js";
import { watchOnScreen, type Screen } from "./screen.js";
import { bar, paint, plain, printResult } from "./text.js";

interface FollowFlags {
  json?: boolean;
  detach?: boolean;
  verbose?: boolean;
}

type EventData<Type extends DeploymentEvent["type"]> = Extract<DeploymentEvent, { type: Type }>["data"];

const resourcesShownAtOnce = 8;
/** A deployment that is still queued after this long gets a line that says why. */
const explainQueueAfterMs = 3000;
/** The notices that the final report repeats. */
const reportedNotice = /^stackyard: ((failed|cancelled|rejected|skipped):|denied by |the request was not applied)/;

/** Follows a deployment to its end, prints its result, and returns the exit code. */
export async function follow(client: Stackyard, accepted: Deployment, flags: FollowFlags): Promise<number> {
  if (flags.detach) {
    printResult(flags, accepted, accepted.id);
    return exitCodes.succeeded;
  }
  const { id } = accepted;
  const commands = { cancel: `stackyard cancel ${id}`, follow: `stackyard logs --follow ${id}` };
  await watchOnScreen(flags, commands, (screen) => showUntilFinal(client, accepted, screen, flags));
  const final = await client.deployment(id);
  printResult(flags, final, reportLines(final));
  return exitCodeOf(final);
}

function exitCodeOf({ status, drift }: Deployment): number {
  if (status === "succeeded") return drift?.detected ? exitCodes.drifted : exitCodes.succeeded;
  return status === "failed" ? exitCodes.failed : exitCodes.stopped;
}

async function showUntilFinal(
  client: Stackyard,
  accepted: Deployment,
  screen: Screen,
  flags: FollowFlags,
): Promise<void> {
  const { id } = accepted;
  screen.print(`${subjectOf(accepted)} accepted as ${id}`);
  if (accepted.temporalUrl) screen.print(paint("dim", `In Temporal UI: ${accepted.temporalUrl}`));
  const queueTimer = setTimeout(() => {
    // The explanation is only a courtesy, so a failure to get it ends nothing.
    explainQueue(client, accepted, screen).catch(() => undefined);
  }, explainQueueAfterMs);

  try {
    const view = new EventView(screen, accepted, flags.verbose ?? false);
    for await (const event of client.events(id)) {
      view.show(event);
      if (event.type === "status" && event.data.status === "awaiting_approval") {
        const current = await client.deployment(id);
        if (current.status === "awaiting_approval") screen.print(...approvalLines(current));
      }
    }
  } finally {
    clearTimeout(queueTimer);
  }
}

const holdReasons = {
  paused: "the stack is paused (stackyard resume)",
  "all-paused": "all stacks are paused (stackyard resume --all)",
  orphans: "the stack holds its queue until its possible orphans are dealt with (stackyard orphans)",
};

async function explainQueue(client: Stackyard, accepted: Deployment, screen: Screen): Promise<void> {
  const { status } = await client.deployment(accepted.id);
  if (status !== "queued") return;
  // A token that only previews or signs up cannot read the stack.
  const held = (await client.stack(stackIdOf(accepted)).catch(() => undefined))?.held;
  const reason = held ? holdReasons[held] : "it waits for earlier deployments of the stack, or for a worker";
  screen.print(`Still queued: ${reason}.`);
}

/** Shows one deployment's events on a screen. */
class EventView {
  private progress: Progress;
  private step = "";
  /** The line of each resource that is being worked on, by its URN. */
  private readonly inFlight = new Map<string, string>();
  /** The start of a log line whose end has not come yet. */
  private unfinishedLine = "";

  constructor(
    private readonly screen: Screen,
    private readonly deployment: Deployment,
    private readonly verbose: boolean,
  ) {
    this.progress = deployment.progress;
  }

  show({ type, data }: DeploymentEvent): void {
    if (type === "progress") this.progress = data;
    if (type === "step") this.showStep(data);
    if (type === "resource") this.showResource(data);
    if (type === "log") this.showLog(data);

    const resources = [...this.inFlight.values()].slice(0, resourcesShownAtOnce);
    const progressLine = `${bar(this.progress.percent / 100)} ${plain(describeProgress(this.progress))}`;
    this.screen.draw([...resources, progressLine]);
  }

  private showStep({ name, status }: EventData<"step">): void {
    this.step = name;
    this.inFlight.clear();
    if (status === "running" && !this.screen.live) this.screen.print(`${stepTitleOf(name)}…`);
  }

  private showResource(resource: ResourceEvent): void {
    const { urn, op, status } = resource;
    // What a preview or a drift check finds is printed whole, afterwards.
    const onlyLooking = this.step === "preview" || this.deployment.operation === "detect-drift";
    // A replacement shows as its own create and delete, and the verbose log has the engine's lines for each resource.
    if (onlyLooking || op === "replace" || this.verbose) return;

    if (status === "started") {
      // Nothing is done to a resource that is retained.
      if (resource.retained) return;
      if (this.screen.live) this.inFlight.set(urn, resourceLine(resource, paint("dim", `${op}…`)));
      else this.screen.print(resourceLine(resource, `${op}…`));
      return;
    }
    this.inFlight.delete(urn);
    this.screen.print(resourceLine(resource, this.outcomeOf(resource)));
  }

  private outcomeOf({ op, status, retained }: ResourceEvent): string {
    if (status === "failed") return paint("red", `${op} failed`);
    if (retained) return "retained in its cloud";
    return this.step === "refresh" ? `found ${findingOf(op)}` : `${op} done`;
  }

  /** Without `--verbose`, only Stackyard's own notices are shown. */
  private showLog({ text, notice }: EventData<"log">): void {
    const isWanted = this.verbose || (notice && !reportedNotice.test(text));
    if (!isWanted) return;
    const lines = (this.unfinishedLine + text).split("\n");
    this.unfinishedLine = lines.pop() ?? "";
    if (lines.length > 0) this.screen.print(plain(lines.join("\n")));
  }
}

function resourceLine({ op, type, name }: ResourceEvent, state: string): string {
  return `  ${signOf(op)} ${plain(`${type} ${name}`)}  ${state}`;
}
