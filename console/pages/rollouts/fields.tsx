import type { ReactNode } from "react";
import { useParams } from "../../data/address.js";
import { SLOW_MS } from "../../data/live.js";
import { useOverview } from "../../data/overview.js";
import { ScopeFields } from "../../form/common-fields.js";
import { CheckField, ChoiceField, TextField } from "../../form/fields.js";
import { Card } from "../../ui/page.js";
import { StackNames } from "../../ui/stack-names.js";
import { count } from "../../ui/text.js";
import { ChangeFields } from "./change-fields.js";

const operations: [string, string][] = [
  ["up", "Deploy"],
  ["refresh", "Refresh"],
  ["detect-drift", "Check for drift"],
  ["destroy", "Destroy"],
];

/** The values that decide which other fields are shown. */
export interface Choices {
  operation: string;
  program?: string;
  version?: string;
  stale: boolean;
}

export function RolloutFields({ stacks, choices }: { stacks?: string[]; choices: Choices }): ReactNode {
  const [params] = useParams();
  const spread = useOverview({ every: SLOW_MS }).data?.versions ?? [];
  const programs = [...new Set([params.program ?? [], ...spread.map((row) => row.program)].flat())];
  const deploys = choices.operation === "up";
  return (
    <>
      <Card title={stacks ? count(stacks.length, "selected stack") : "Which stacks"} padded>
        {stacks ? <StackNames stacks={stacks} /> : <ScopeFields programs={programs} defaults={params} />}
        <div hidden={!deploys}>
          <CheckField
            name="stale"
            label="Only the stale stacks"
            hint="And then those that this makes stale. Each keeps its version and values."
            defaultChecked={params.stale === "true"}
          />
        </div>
      </Card>
      <Card title="What to do" padded>
        <ChoiceField name="operation" label="Action" choices={operations} />
        <div className="pile" hidden={!deploys || choices.stale}>
          <ChangeFields
            program={choices.program ?? (programs.length === 1 ? programs[0] : undefined)}
            version={choices.version}
            defaultVersion={params.version}
          />
        </div>
        <TextField name="message" label="Why" hint="A note for the history" maxLength={1000} />
      </Card>
      <PaceFields deploys={deploys} defaultBy={params.by} />
    </>
  );
}

function PaceFields({ deploys, defaultBy }: { deploys: boolean; defaultBy?: string }): ReactNode {
  return (
    <Card title="Pace" padded>
      <TextField
        name="waves"
        label="Waves"
        defaultValue="1, 10%, 100%"
        hint="How much is done after each wave. A label picks a wave's stacks, as in canary=true, 100%."
      />
      <TextField
        name="by"
        label="Keep together by label"
        defaultValue={defaultBy}
        hint="Such as tenant. Each tenant's stacks then go in one wave, and waves count tenants."
      />
      <div className="fields">
        <TextField name="maxParallel" label="Stacks at once" type="number" min={1} max={500} defaultValue={10} />
        <TextField
          name="soakSeconds"
          label="Minutes between waves"
          type="number"
          min={0}
          max={10_080}
          step="any"
          defaultValue={0}
        />
      </div>
      <CheckField name="approveWaves" label="Wait for approval before each further wave" />
      <div className="fields">
        <TextField name="maxFailures" label="Failures to tolerate" type="number" min={0} defaultValue={0} />
        <div hidden={!deploys}>
          <ChoiceField
            name="onFailure"
            label="After more, or a failed check"
            choices={[
              ["halt", "Halt, and wait for a person"],
              ["rollback", "Roll the whole rollout back"],
            ]}
          />
        </div>
      </div>
      <div hidden={!deploys}>
        <CheckField name="rollbackOnFailure" label="Roll back each stack that fails" />
      </div>
    </Card>
  );
}
