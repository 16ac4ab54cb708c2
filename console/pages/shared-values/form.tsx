// Making or changing a set. Only what was changed is sent, so nobody needs to see the other values.
import { useState, type ReactNode } from "react";
import type { SharedPatch, SharedSet } from "stackyard/client";
import { navigate } from "wouter/use-browser-location";
import { usePrograms } from "../../data/programs.js";
import { useShare, useSharedSet, useSharedSets } from "../../data/shared-values.js";
import { ScopeFields } from "../../form/common-fields.js";
import { Draft, useDiscardDraft } from "../../form/draft.js";
import { TextField } from "../../form/fields.js";
import { fieldError, Form, Submit, textOf } from "../../form/form.js";
import { patchOf, SecretsField, ValueField, valueOf } from "../../form/value-field.js";
import { configMapping } from "../../form/value/schema.js";
import { Card, Page } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { someOf } from "../../ui/text.js";
import { masksFor, noValues, useSetValues, type SetValues } from "./values.js";

export function NewSharedSetPage(): ReactNode {
  return (
    <Page title="New shared values" parent={{ href: "/shared-values", name: "Shared values" }}>
      <Draft name="new shared values">
        <SetForm values={noValues} />
      </Draft>
    </Page>
  );
}

export function ChangeSharedSetPage({ name }: { name: string }): ReactNode {
  return (
    <Page title={`Change ${name}`} parent={{ href: `/shared-values/${name}`, name }}>
      <Draft name={`shared values ${name}`}>
        <Loaded query={useSharedSet(name)}>{(set) => <ChangeForm set={set} />}</Loaded>
      </Draft>
    </Page>
  );
}

function ChangeForm({ set }: { set: SharedSet }): ReactNode {
  const { values, isRevealed, button } = useSetValues(set);
  // When the values are hidden again the form starts afresh, since an edited field holds parts of them.
  const [seen, setSeen] = useState({ isRevealed, hidings: 0 });
  if (seen.isRevealed !== isRevealed) setSeen({ isRevealed, hidings: seen.hidings + Number(!isRevealed) });
  // A hidden input gets no field, since its kind is not known.
  const shown = { ...(isRevealed ? values : noValues), secrets: masksFor(set.keys.secrets) };
  return (
    <SetForm key={seen.hidings} set={set} values={shown} isRevealed={isRevealed} revealButton={!isRevealed && button} />
  );
}

interface SetFormProps {
  set?: SharedSet;
  values: SetValues;
  /** The form then keeps no draft, since any of the values may be a secret. */
  isRevealed?: boolean;
  revealButton?: ReactNode;
}

function SetForm({ set, values, isRevealed, revealButton }: SetFormProps): ReactNode {
  const discardDraft = useDiscardDraft();
  const share = useShare();
  const sets = useSharedSets();
  const programs = usePrograms().data ?? [];
  function hintAbout(part: "inputs" | "config"): string | undefined {
    const hidden = isRevealed ? [] : (set?.keys[part] ?? []);
    return hidden.length > 0 ? `It keeps ${someOf(hidden)}. Show the values to edit or remove them.` : undefined;
  }
  async function submit(data: FormData): Promise<void> {
    const name = set?.name ?? textOf(data, "name") ?? "";
    if (!set && (await sets.refetch()).data?.items.some((other) => other.name === name))
      throw fieldError("name", "Other shared values have this name already.");
    await share.mutateAsync({ name, ...patchFrom(data, values) });
    navigate(`/shared-values/${name}`);
    discardDraft();
  }
  return (
    <div className="narrow">
      <Form onSubmit={submit} keepsDraft={!isRevealed}>
        <Card title="Which stacks get them" padded>
          {!set && <TextField name="name" label="Name" hint="What you call these values, such as smtp" required />}
          <ScopeFields programs={programs.map(({ name }) => name)} defaults={set} />
        </Card>
        <Card title="Values" actions={revealButton} padded>
          <ValueField
            name="set"
            label="Inputs"
            schema={configMapping}
            defaultValue={values.inputs}
            hint={hintAbout("inputs")}
          />
          <SecretsField name="secrets" label="Secrets" defaultValue={values.secrets} />
          <ValueField
            name="config"
            label="Config"
            schema={configMapping}
            defaultValue={values.config}
            hint={hintAbout("config")}
          />
        </Card>
        <div className="actions bar">
          <Submit look="primary" needs="share">
            Save
          </Submit>
          <span className="muted">Saving deploys nothing. You can roll it out next.</span>
        </div>
      </Form>
    </div>
  );
}

function patchFrom(data: FormData, before: SetValues): SharedPatch {
  const [selector = null, project = null, program = null] = ["selector", "project", "program"].map((name) =>
    textOf(data, name),
  );
  if (!selector && !project && !program)
    throw fieldError("selector", "Say which stacks get them: choose a program, a project or labels.");
  // A config key is replaced as a whole, so one that has changed is sent with all its value.
  const whole = valueOf(data, "config");
  const changedKeys = Object.keys(patchOf(data, "config", before.config) ?? {});
  return {
    ...{ selector, project, program },
    set: patchOf(data, "set", before.inputs),
    secrets: patchOf<Record<string, string | null>>(data, "secrets", before.secrets),
    config: Object.fromEntries(changedKeys.map((key) => [key, whole[key] ?? null])),
  };
}
