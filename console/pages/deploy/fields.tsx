import { useMemo, type ReactNode } from "react";
import type { ProgramInfo } from "stackyard/client";
import { useProfiles } from "../../data/programs.js";
import { VersionField } from "../../form/common-fields.js";
import { CheckField, TextField } from "../../form/fields.js";
import { FieldGroup } from "../../form/frame.js";
import { LabelsField, SecretsField, ValueField } from "../../form/value-field.js";
import {
  anyMapping,
  configMapping,
  withExample,
  withInherited,
  withoutRefs,
  type Schema,
} from "../../form/value/schema.js";
import { Card } from "../../ui/page.js";
import type { Shown } from "./request.js";

interface DeployFieldsProps {
  info: ProgramInfo;
  /** Absent for a new stack. */
  shown: Shown | undefined;
  /** Says which version runs if none is named. */
  usualVersion: string;
}

function inputsSchemaOf({ kind, inputs, example }: ProgramInfo, shown: Shown | undefined): Schema {
  if (!inputs) return kind === "project" ? configMapping : anyMapping;
  const schema = withExample(withoutRefs(inputs), example);
  return shown?.effective ? withInherited(schema, shown.effective.inputs, shown.inputs) : schema;
}

export function DeployFields({ info, shown, usualVersion }: DeployFieldsProps): ReactNode {
  const inputs = useMemo(() => inputsSchemaOf(info, shown), [info, shown]);
  const secrets = useMemo(() => (info.secrets ? withoutRefs(info.secrets) : undefined), [info]);
  const takesNone =
    inputs.type === "object" && !inputs.additionalProperties && Object.keys(inputs.properties ?? {}).length === 0;
  return (
    <>
      <Card title={info.name} padded>
        {info.description && <p className="muted">{info.description}</p>}
        {!shown && <NewStackFields isProject={info.kind === "project"} />}
        <VersionField program={info.name} placeholder={usualVersion} />
      </Card>
      <Card title="Inputs" actions={<span className="hint for-keyboard">Shift+Enter starts a new line</span>} padded>
        {takesNone && <p className="muted">This program takes no inputs.</p>}
        <ValueField name="inputs" label="Inputs" hidesLabel schema={inputs} defaultValue={shown?.inputs} />
      </Card>
      <Card title="Secrets and credentials" padded>
        <SecretsField
          name="secrets"
          label="Secrets"
          hidesLabel={Boolean(secrets?.properties)}
          schema={secrets}
          defaultValue={shown?.secrets}
        />
        <ProfileFields chosen={shown?.profiles ?? []} />
      </Card>
      <Card title="This deployment" padded>
        <TextField name="message" label="Why" hint="A note for the history" maxLength={1000} />
        <CheckField name="review" label="Show the changes, and wait for approval" />
        <details className="group">
          <summary>More</summary>
          <ValueField
            name="config"
            label="Pulumi config"
            hint="Settings of providers, such as `aws:region`. A value from the project's own files comes back if it is removed here."
            schema={configMapping}
            defaultValue={shown?.config}
          />
          <CheckField
            name="allowDeletes"
            label="Allow it to delete resources"
            hint="Only needed after a takeover, a restore or a change of program"
          />
        </details>
      </Card>
    </>
  );
}

function NewStackFields({ isProject }: { isProject: boolean }): ReactNode {
  return (
    <>
      <div className="fields">
        <TextField
          name="project"
          label="Project"
          placeholder="Such as shop"
          required
          hint={isProject ? "The name in its Pulumi.yaml" : "Groups stacks that belong together"}
        />
        <TextField
          name="stack"
          label="Stack"
          placeholder="Such as acme"
          required
          hint="Often a tenant or an environment"
        />
      </div>
      <LabelsField name="labels" label="Labels" hint="Rollouts and filters choose stacks by these" />
    </>
  );
}

function ProfileFields({ chosen }: { chosen: string[] }): ReactNode {
  const offered = useProfiles().data?.items.map(({ name }) => name) ?? [];
  const names = [...new Set([...chosen, ...offered])].sort();
  if (names.length === 0) return null;
  return (
    <FieldGroup name="profiles" label="Credential profiles" className="boxes">
      {names.map((name) => (
        <CheckField key={name} name="profiles" value={name} label={name} defaultChecked={chosen.includes(name)} />
      ))}
    </FieldGroup>
  );
}
