// A form leaves the checking to the server, and shows each of its errors beside the field that it is about.
import { createContext, use, useEffect, useEffectEvent, useRef, useState, type FormEvent, type ReactNode } from "react";
import { ApiError, type FieldIssue } from "stackyard/client";
import { usePress } from "../data/change.js";
import { Button, type ButtonProps } from "../ui/button.js";
import { DraftContext, RestoredNote } from "./draft.js";
import { Sending, type Once } from "./once.js";
import { constraintIssues, issuesError, noProblems, problemsOf } from "./problems.js";

export type { Once };

interface FormState {
  busy: boolean;
  issues: FieldIssue[];
  /** A field calls this when its value changes. The issues of that field, and of those inside it, are then dropped. */
  noteChange: (name: string) => void;
}

export const FormContext = createContext<FormState>({ busy: false, issues: [], noteChange: () => undefined });

export type OnSubmit = (data: FormData, once: Once) => Promise<unknown>;

interface FormProps {
  onSubmit: OnSubmit;
  /** Called after each change, and once at the start if a draft was restored. */
  onChange?: (data: FormData) => void;
  /** Its fields are kept in the `Draft` around it. */
  keepsDraft?: boolean;
  children: ReactNode;
}

export function Form({ onSubmit, onChange, keepsDraft, children }: FormProps): ReactNode {
  const form = useRef<HTMLFormElement>(null);
  const outerDraft = use(DraftContext);
  const draft = keepsDraft ? outerDraft : undefined;
  const [problems, setProblems] = useState(noProblems);
  const [failures, setFailures] = useState(0);
  const { run, busy } = usePress();

  // The form's data is read after the render, when a field that has added or removed a row has its new value.
  const [changes, setChanges] = useState(draft?.isRestored ? 1 : 0);
  const report = useEffectEvent(() => form.current && onChange?.(new FormData(form.current)));
  useEffect(() => {
    if (changes > 0) report();
  }, [changes]);
  useEffect(() => {
    if (failures > 0 && form.current) focusFirstProblem(form.current);
  }, [failures]);

  async function send(element: HTMLFormElement, button: HTMLElement | null): Promise<void> {
    const sending = new Sending(element, button);
    setProblems(noProblems);
    try {
      const broken = constraintIssues(element);
      if (broken.length > 0) throw issuesError(broken);
      await onSubmit(new FormData(element, button), sending.once);
      sending.settle();
    } catch (failure) {
      setProblems(problemsOf(afterFailure(failure as Error, sending), fieldNamesIn(element)));
      setFailures((count) => count + 1);
      throw failure;
    }
  }
  function submit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    // React would pass the event from a dialog up to the form that opened it.
    event.stopPropagation();
    const element = event.currentTarget;
    run(() => send(element, (event.nativeEvent as SubmitEvent).submitter));
  }
  function noteChange(name: string): void {
    const isAbout = ({ path }: FieldIssue): boolean => path === name || path.startsWith(`${name}.`);
    setProblems((shown) => ({ ...shown, fields: shown.fields.filter((issue) => !isAbout(issue)) }));
    setChanges((count) => count + 1);
  }
  return (
    <FormContext value={{ busy, issues: problems.fields, noteChange }}>
      <DraftContext value={draft}>
        <form ref={form} noValidate onSubmit={submit} onChange={() => setChanges((count) => count + 1)}>
          {problems.top.length > 0 && (
            <div className="note bad" role="alert" tabIndex={-1} data-problem>
              {[...new Set(problems.top)].map((message) => (
                <p key={message} className="message">
                  {message}
                </p>
              ))}
            </div>
          )}
          <RestoredNote />
          {children}
        </form>
      </DraftContext>
    </FormContext>
  );
}

/** Keeps or drops the idempotency key, and gives the error to show. */
function afterFailure(error: Error, sending: Sending): Error {
  if (!(error instanceof ApiError)) return error;
  if (error.code === "idempotency_conflict") {
    sending.settle();
    return new Error(
      "Your earlier attempt did go through, so nothing was done now. Look at it before you send this again.",
    );
  }
  if (error.status === 0 || (error.temporary && error.code === "http_error")) {
    const advice = sending.usedKey
      ? "Send it again: it will not be done twice."
      : "Check that before you send it again.";
    return new Error(`Stackyard did not answer, so this may or may not have gone through. ${advice}`);
  }
  if (error.status < 500) sending.refuse();
  return error;
}

function fieldNamesIn(form: HTMLFormElement): string[] {
  const fields = [...form.querySelectorAll<HTMLElement>("[data-field]")].filter((field) => !field.closest("[hidden]"));
  return fields.flatMap((field) => field.dataset.field || []);
}

function focusFirstProblem(form: HTMLFormElement): void {
  for (const folded of form.querySelectorAll("details:has([data-problem])")) folded.setAttribute("open", "");
  const first = form.querySelector<HTMLElement>("[data-problem]");
  first?.focus({ preventScroll: true });
  // The middle of the screen is clear of the bar of buttons, which would cover the message.
  first?.scrollIntoView({ block: first.offsetHeight < innerHeight / 2 ? "center" : "start" });
}

export function Submit({ submits = "submit", ...props }: ButtonProps): ReactNode {
  return <Button {...props} submits={submits} busy={use(FormContext).busy} />;
}

/** An error that the form finds itself. It is shown beside the field of that name. */
export function fieldError(path: string, message: string): ApiError {
  return issuesError([{ path, message }]);
}

/** Undefined for a field that is empty. */
export function textOf(data: FormData, name: string): string | undefined {
  const value = data.get(name);
  return (typeof value === "string" && value.trim()) || undefined;
}

export function numberOf(data: FormData, name: string): number | undefined {
  const text = textOf(data, name);
  return text === undefined ? undefined : Number(text);
}

/** The parts of a field between commas or spaces. */
export function listOf(data: FormData, name: string): string[] | undefined {
  return textOf(data, name)
    ?.split(/[\s,]+/)
    .filter(Boolean);
}

/** Reads `tier=free, region=eu`. Only a comma ends a label, so the server refuses a value that has a space. */
export function labelsOf(data: FormData, name: string): Record<string, string> {
  const labels = (textOf(data, name) ?? "").split(",").filter((label) => label.trim());
  const pairs = labels.map((label) => label.split(/=(.*)/s).map((part) => part.trim()));
  return Object.fromEntries(pairs.map(([key = "", value = ""]) => [key, value]));
}
