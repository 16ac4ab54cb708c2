import type { ReactNode } from "react";
import type { JsonObject } from "stackyard/client";
import { CheckField, ChoiceField, TextField } from "../../../form/fields.js";
import { FieldGroup } from "../../../form/frame.js";
import { LabelsField, ListField } from "../../../form/value-field.js";
import { Card } from "../../../ui/page.js";
import { Time } from "../../../ui/text.js";
import { approvalNames, demandOf, driftOptions, staleNames, switches, type Shown } from "./patch.js";

const LONGEST_LIFE_DAYS = 3650;

export function SettingsFields({ shown }: { shown: Shown }): ReactNode {
  const { settings, labels } = shown;
  return (
    <>
      <Card title="Labels" padded>
        <LabelsField
          name="labels"
          label="Labels"
          hidesLabel
          hint="Rollouts and filters choose stacks by these"
          defaultValue={labels}
        />
      </Card>
      <OtherStacks {...shown} />
      <Approval {...shown} />
      <Card title="Safeguards" padded>
        {Object.entries(switches).map(([name, [label, hint]]) => (
          <CheckField
            key={name}
            name={name}
            label={label}
            hint={hint}
            defaultChecked={settings[name as keyof typeof switches]}
          />
        ))}
      </Card>
      <Schedules {...shown} />
      <Card title="Workers" padded>
        <TextField
          name="pool"
          label="Pool"
          placeholder="default"
          defaultValue={settings.pool}
          hint="Only the workers of this pool run the stack"
        />
      </Card>
    </>
  );
}

function OtherStacks({ settings: { onStale, readableBy }, dependsOn }: Shown): ReactNode {
  return (
    <Card title="Other stacks" padded>
      <ListField
        name="dependsOn"
        label="Stacks that it depends on"
        itemLabel="Dependency"
        example="shop/network"
        hint="Rollouts deploy them first, and they cannot be destroyed before it. Stacks whose outputs it reads count already."
        defaultValue={dependsOn}
      />
      <ChoiceField
        name="onStale"
        label="When outputs that it reads have changed"
        defaultValue={onStale}
        choices={Object.entries(staleNames)}
      />
      <FieldGroup
        name="readableBy"
        label="Stacks that may read its outputs"
        hint="They see secret outputs too, whoever deploys them"
        className="members nested"
      >
        <ListField name="readableBy.projects" label="Projects" example="shop" defaultValue={readableBy?.projects} />
        <TextField
          name="readableBy.selector"
          label="With the labels"
          placeholder="Such as tier=paid"
          defaultValue={readableBy?.selector}
        />
      </FieldGroup>
    </Card>
  );
}

function Approval({ settings }: Shown): ReactNode {
  return (
    <Card title="Approval" padded>
      <div className="fields">
        <ChoiceField
          name="requireApproval"
          label="Wait for approval"
          defaultValue={demandOf(settings.requireApproval)}
          choices={Object.entries(approvalNames)}
        />
        <TextField
          name="approvers"
          label="People who must approve"
          type="number"
          min={1}
          max={10}
          required
          defaultValue={settings.approvers}
        />
      </div>
      <CheckField
        name="separateApprover"
        label="Nobody may approve their own deployment"
        defaultChecked={settings.separateApprover}
      />
    </Card>
  );
}

function Schedules({ settings: { drift, window }, expiresAt }: Shown): ReactNode {
  const cronHint = "Minute, hour, day, month and weekday";
  return (
    <Card title="Schedules" padded>
      <FieldGroup name="drift" label="Drift checks" className="members nested">
        <TextField
          name="drift.cron"
          label="Check for drift at"
          placeholder="Such as 0 3 * * *"
          hint={`${cronHint}, in UTC`}
          defaultValue={drift?.cron}
        />
        {Object.entries(driftOptions).map(([name, label]) => (
          <CheckField
            key={name}
            name={`drift.${name}`}
            label={label}
            defaultChecked={Boolean((drift as JsonObject | null)?.[name])}
          />
        ))}
      </FieldGroup>
      <FieldGroup
        name="window"
        label="Maintenance window"
        hint="Outside it, rollouts, repairs and expiry wait. Clear all three fields for none."
        className="members nested"
      >
        <TextField
          name="window.cron"
          label="Opens at"
          placeholder="Such as 0 2 * * SAT"
          hint={cronHint}
          defaultValue={window?.cron}
        />
        <div className="fields">
          <TextField
            name="window.minutes"
            label="Minutes that it stays open"
            type="number"
            defaultValue={window?.minutes}
          />
          <TextField name="window.timezone" label="Time zone" placeholder="UTC" defaultValue={window?.timezone} />
        </div>
      </FieldGroup>
      <FieldGroup
        name="expiresAt"
        label="Expiry"
        hint={
          expiresAt ? (
            <>
              It will be destroyed <Time at={expiresAt} />.
            </>
          ) : (
            "It does not expire."
          )
        }
        className="members nested"
      >
        <TextField
          name="ttlSeconds"
          label="Destroy it this many days from now"
          type="number"
          min={0.01}
          max={LONGEST_LIFE_DAYS}
          step="any"
        />
        {expiresAt && <CheckField name="neverExpire" label="Never expire" />}
      </FieldGroup>
    </Card>
  );
}
