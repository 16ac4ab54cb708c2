// A draft is what somebody has typed into a form and not sent yet. It survives a reload.
import { createContext, use, useState, type ReactNode } from "react";
import { Button } from "../ui/button.js";
import { keep, readKept } from "./tab-storage.js";

type Values = Record<string, unknown>;

interface OpenDraft {
  isRestored: boolean;
  read: (key: string) => unknown;
  write: (key: string, value: unknown) => void;
  discard: () => void;
}

export const DraftContext = createContext<OpenDraft | undefined>(undefined);

interface DraftProps {
  /** What the form is for, such as "deploy shop/acme". */
  name: string;
  children: ReactNode;
}

/** Keeps the fields of a `<Form keepsDraft>` inside it, and the values of `useDraftState`. */
export function Draft({ name, children }: DraftProps): ReactNode {
  return (
    <NamedDraft key={name} name={name}>
      {children}
    </NamedDraft>
  );
}

function NamedDraft({ name, children }: DraftProps): ReactNode {
  const storedAs = `draft ${name}`;
  const [{ values, isRestored, starts }, setState] = useState(() => {
    const kept = readKept<Values>(storedAs);
    return { values: new Map(Object.entries(kept ?? {})), isRestored: kept !== undefined, starts: 0 };
  });
  function write(key: string, value: unknown): void {
    values.set(key, value);
    keep(storedAs, Object.fromEntries(values));
  }
  function discard(): void {
    keep(storedAs, undefined);
    setState({ values: new Map(), isRestored: false, starts: starts + 1 });
  }
  return (
    <DraftContext key={starts} value={{ isRestored, read: (key) => values.get(key), write, discard }}>
      {children}
    </DraftContext>
  );
}

/** Gives a function that drops the draft, and starts all that is inside the `Draft` afresh. Call it when the work is done. */
export function useDiscardDraft(): () => void {
  const draft = use(DraftContext);
  return () => draft?.discard();
}

/** State that is kept in the draft, if there is one. `toKeep` takes the secrets out of a value. */
export function useDraftState<T>(
  key: string,
  initial: T,
  toKeep: (value: T) => T = (value) => value,
): [T, (value: T) => void] {
  const draft = use(DraftContext);
  const [state, setState] = useState(() => (draft?.read(key) as T | undefined) ?? initial);
  function change(value: T): void {
    setState(value);
    draft?.write(key, toKeep(value));
  }
  return [state, change];
}

/** Says that the form does not show its usual starting values. */
export function RestoredNote(): ReactNode {
  const draft = use(DraftContext);
  if (!draft?.isRestored) return null;
  return (
    <div className="actions restored" role="status">
      <span>This is what you typed earlier, apart from any secrets.</span>
      <Button look="quiet" onClick={draft.discard}>
        Start over
      </Button>
    </div>
  );
}
