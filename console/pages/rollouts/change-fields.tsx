// The fields for the version and the values that a rollout gives each stack.
import { useMemo, type ReactNode } from "react";
import { useProgram, useVersions } from "../../data/programs.js";
import { VersionField } from "../../form/common-fields.js";
import { CheckField } from "../../form/fields.js";
import { ListField, SecretsField, ValueField } from "../../form/value-field.js";
import { configMapping, mapFields, withoutRefs, type Schema } from "../../form/value/schema.js";
import { Note } from "../../ui/status.js";

interface ChangeFieldsProps {
  program?: string;
  /** As it is typed. */
  version?: string;
  defaultVersion?: string;
}

export function ChangeFields({ program, version, defaultVersion }: ChangeFieldsProps): ReactNode {
  const enabled = program !== undefined;
  const versions = useVersions(program ?? "", undefined, { enabled }).data?.items;
  const known = versions?.find(({ id, tags }) => id === version || tags.includes(version ?? ""));
  const info = useProgram(program ?? "", known?.id, { enabled, keepsLast: enabled }).data;
  const schema = useMemo(() => {
    if (info?.kind === "project") return configMapping;
    return info?.inputs ? asPatch(withoutRefs(info.inputs)) : undefined;
  }, [info]);
  return (
    <>
      <VersionField program={program} placeholder="Each keeps its own" defaultValue={defaultVersion} />
      {known?.block && (
        <Note tone="bad" title="This version is blocked, so no stack can move to it">
          <p>
            {known.block.by}: {known.block.reason}
          </p>
        </Note>
      )}
      <CheckField name="promote" label="Give it to new stacks too, if the rollout succeeds" />
      <details className="group">
        <summary>Change inputs or secrets</summary>
        <ValueField name="inputs" label="Inputs" schema={schema} hint="Each stack keeps whatever you leave empty." />
        <ListField name="removed" label="Inputs to remove" />
        <SecretsField name="secrets" label="Secrets" />
      </details>
    </>
  );
}

/** A patch has no required fields and no defaults. `seen` ends the cycles of a recursive schema. */
function asPatch(schema: Schema, seen: Schema[] = []): Schema {
  const { required, default: fallback, ...rest } = schema;
  if (rest.properties && seen.some((outer) => outer.properties === rest.properties)) return schema;
  return mapFields(rest, (field) => asPatch(field, [...seen, schema]));
}
