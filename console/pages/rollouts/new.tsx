// Setting up a rollout. Its dry run shows beside the form, so nothing has to be typed twice.
import { useState, type ReactNode } from "react";
import { Link } from "wouter";
import { ChangeGroups, RolloutViolations } from "../../changes/groups.js";
import { useParams } from "../../data/address.js";
import { useProposeRollout, useRollout, useStartRollout } from "../../data/rollouts.js";
import { Draft, useDiscardDraft } from "../../form/draft.js";
import { Form, Submit, textOf, type Once } from "../../form/form.js";
import { useLastTrial } from "../../form/last-trial.js";
import { Card, Page } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Status } from "../../ui/status.js";
import { Trial } from "../../ui/trial.js";
import { FreezeNote } from "../windows/freeze-note.js";
import { CountsBar, describeCounts } from "./counts.js";
import { RolloutFields, type Choices } from "./fields.js";
import { Warnings } from "./notes.js";
import { paceOf, requireScope, workOf } from "./request.js";
import { StartDialog } from "./start-dialog.js";

export function NewRolloutPage(): ReactNode {
  const [params] = useParams();
  // Other pages leave their selection in the history's state, where it survives a reload.
  const stacks = (history.state as { stacks?: string[] } | null)?.stacks;
  return (
    <Page title="New rollout" parent={{ href: "/rollouts", name: "Rollouts" }}>
      <FreezeNote effect="A rollout that deploys or destroys waits until then." />
      <Draft name={`new rollout ${JSON.stringify([params, stacks])}`}>
        <NewRollout stacks={stacks} />
      </Draft>
    </Page>
  );
}

function NewRollout({ stacks }: { stacks?: string[] }): ReactNode {
  const [{ program, version, stale }] = useParams();
  const discardDraft = useDiscardDraft();
  const propose = useProposeRollout();
  const startRollout = useStartRollout();
  const [choices, setChoices] = useState<Choices>({ operation: "up", program, version, stale: stale === "true" });
  const { trial: dryRun, start, compareWith } = useLastTrial("dry run");

  async function submit(data: FormData, once: Once): Promise<unknown> {
    const pace = paceOf(data);
    const isDryRun = data.get("intent") === "dryRun";
    // The dry run itself is shipped, since a branch may have moved after it was reviewed.
    if (!isDryRun && dryRun && !dryRun.isStale) return propose.mutateAsync({ ...pace, from: dryRun.id });

    const work = workOf(data, stacks);
    requireScope(work);
    if (!isDryRun) return propose.mutateAsync({ ...work, ...pace });
    return start(JSON.stringify(work), async () => {
      const { id } = await startRollout.mutateAsync({ request: { ...work, ...pace, dryRun: true }, ...once() });
      return { id };
    });
  }
  function onChange(data: FormData): void {
    const operation = data.get("operation") as string;
    setChoices({
      operation,
      program: textOf(data, "program"),
      version: textOf(data, "version"),
      stale: data.has("stale"),
    });
    compareWith(describeWork(data, stacks));
  }
  const needsNoDryRun = ["up", "destroy"].includes(choices.operation)
    ? undefined
    : "This changes no resource, so it needs no dry run.";
  return (
    <div className="columns even">
      <Form onSubmit={submit} onChange={onChange} keepsDraft>
        <RolloutFields stacks={stacks} choices={choices} />
        <div className="actions bar">
          <Submit submits="dryRun" needs="preview" refusal={needsNoDryRun}>
            Dry run
          </Submit>
          <Submit submits="start" look="primary" needs="deploy">
            Review and start
          </Submit>
        </div>
      </Form>
      {dryRun ? (
        <DryRunResult key={dryRun.id} {...dryRun} />
      ) : (
        <p className="state reserved">A dry run shows here which stacks would change alike, and which differ.</p>
      )}
      {propose.isSuccess && (
        <StartDialog
          request={propose.variables}
          proposal={propose.data}
          onClose={propose.reset}
          onStarted={discardDraft}
        />
      )}
    </div>
  );
}

function describeWork(data: FormData, stacks: string[] | undefined): string {
  try {
    return JSON.stringify(workOf(data, stacks));
  } catch {
    return "a value that is only half typed";
  }
}

function DryRunResult({ id, isStale }: { id: string; isStale: boolean }): ReactNode {
  return (
    <Trial name="dry run" isStale={isStale}>
      <Loaded query={useRollout(id)}>
        {(rollout) => (
          <>
            <Warnings rollout={rollout} />
            <Card title={rollout.title} actions={<Status of={rollout.status} />} padded>
              <CountsBar counts={rollout.counts} />
              <p className={rollout.counts.failed > 0 ? "bad" : "muted"}>
                {describeCounts(rollout.counts)}.{" "}
                <Link href={`/rollouts/${id}`}>{rollout.counts.failed > 0 ? "See why" : "See each stack"}</Link>
              </p>
            </Card>
            <RolloutViolations rollout={rollout} />
            <ChangeGroups rollout={rollout} />
          </>
        )}
      </Loaded>
    </Trial>
  );
}
