import { useRef, useState } from "react";
import { noteSignedOut, queries } from "./live.js";

export interface ActionState {
  /** Does nothing while an earlier call is under way, so a double click acts once. */
  run: (work: () => Promise<unknown>) => void;
  busy: boolean;
  error: Error | undefined;
  clear: () => void;
}

/** For a change. When it has succeeded, the page reads everything again. */
export function useAction(): ActionState {
  const underWay = useRef(false);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();

  async function attempt(work: () => Promise<unknown>): Promise<void> {
    if (underWay.current) return;
    underWay.current = true;
    setBusy(true);
    setError(undefined);
    try {
      await work();
      // A large answer that never changes is not read again.
      await queries.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== READ_ONCE });
    } catch (failure) {
      noteSignedOut(failure);
      setError(failure as Error);
    } finally {
      underWay.current = false;
      setBusy(false);
    }
  }
  return { run: (work) => void attempt(work), busy, error, clear: () => setError(undefined) };
}

/** Starts the key of a query whose answer never changes. */
export const READ_ONCE: string = "once";
