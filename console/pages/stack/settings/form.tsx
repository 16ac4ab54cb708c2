import { useEffect, useRef, useState, type ReactNode } from "react";
import {
  ApiError,
  permissionsForPatch,
  type FieldIssue,
  type JsonObject,
  type Stack,
  type StackPatch,
} from "stackyard/client";
import { idOf } from "../../../data/address.js";
import { useRefusal } from "../../../data/rights.js";
import { useConfigure, useRereadStack } from "../../../data/stack.js";
import { Draft, useDiscardDraft, useDraftState } from "../../../form/draft.js";
import { Form, Submit } from "../../../form/form.js";
import { issuesError } from "../../../form/problems.js";
import { Card } from "../../../ui/page.js";
import { Destroy } from "../destroy.js";
import { SettingsFields } from "./fields.js";
import { describeSetting, settingsPatchOf, shownOf, shownValuesOf, type Shown } from "./patch.js";

export function StackSettingsForm({ stack }: { stack: Stack }): ReactNode {
  // This is outside the draft, whose fields start afresh after a save.
  const [outcome, setOutcome] = useState<string>();
  return (
    <div className="narrow pile">
      <Draft name={`settings of ${idOf(stack)}`}>
        <Editing stack={stack} outcome={outcome} onOutcome={setOutcome} />
      </Draft>
      <Card title="Destroy this stack" actions={<Destroy stack={stack} />} padded>
        <p className="muted">This deletes its resources. Its history stays.</p>
      </Card>
    </div>
  );
}

interface EditingProps {
  stack: Stack;
  outcome: string | undefined;
  onOutcome: (outcome: string | undefined) => void;
}

function Editing({ stack, outcome, onOutcome }: EditingProps): ReactNode {
  const id = idOf(stack);
  const shown = shownOf(stack);
  // Untouched fields follow the stack. For each changed one, this has the value that the change was made to.
  const [seen, setSeen] = useDraftState<JsonObject>("seen", {});
  const [patch, setPatch] = useState<StackPatch>({});
  const configure = useConfigure(id);
  const reread = useRereadStack(id);
  const discardDraft = useDiscardDraft();
  const refusal = useRefusal();

  const status = useRef<HTMLSpanElement>(null);
  // A save draws the form anew, which would leave a keyboard's focus nowhere.
  useEffect(() => {
    if (outcome) status.current?.focus({ preventScroll: true });
  }, [outcome]);

  function seenOf(change: StackPatch): JsonObject {
    const present = Object.entries(shownValuesOf(change, shown));
    return Object.fromEntries(
      present.map(([path, value]) => [path, Object.hasOwn(seen, path) ? (seen[path] ?? null) : value]),
    );
  }
  async function save(data: FormData): Promise<void> {
    onOutcome(undefined);
    const change = settingsPatchOf(data, shown);
    if (Object.keys(change).length === 0) {
      discardDraft();
      return onOutcome("These are its settings already.");
    }
    try {
      await configure.mutateAsync({ ...change, ifSettings: seenOf(change) });
    } catch (error) {
      if (!(error instanceof ApiError) || error.code !== "superseded") throw error;
      const latest = shownOf(await reread.mutateAsync());
      setSeen(shownValuesOf(change, latest));
      throw issuesError(error.issues.map(({ path }) => conflictAt(path, latest)));
    }
    discardDraft();
    onOutcome("Saved.");
  }
  function onChange(data: FormData): void {
    onOutcome(undefined);
    try {
      const change = settingsPatchOf(data, shown);
      setPatch(change);
      setSeen(seenOf(change));
    } catch {
      // The form is only half filled in. Saving it will say so.
    }
  }
  const refused = permissionsForPatch(patch, shown.settings)
    .map((permission) => refusal(permission, stack))
    .find(Boolean);
  return (
    <Form onSubmit={save} onChange={onChange} keepsDraft>
      <SettingsFields shown={shown} />
      <div className="actions bar">
        <Submit look="primary" refusal={refused}>
          Save
        </Submit>
        <span ref={status} role="status" className="muted outcome" tabIndex={-1}>
          {outcome}
        </span>
      </div>
    </Form>
  );
}

function conflictAt(path: string, latest: Shown): FieldIssue {
  const change = `Somebody has meanwhile ${describeSetting(path, latest)}`;
  return { path, message: `${change}, so nothing was saved. Save again to replace their change with yours.` };
}
