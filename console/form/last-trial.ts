// A trial is a preview or a dry run of what a form asks for. It is stale while the form asks for other work.
import { useRef } from "react";
import { useDraftState } from "./draft.js";

type Kept<Trial> = Trial & { isStale: boolean };

/** `work` is a text that stands for all that a trial depends on. */
interface LastTrial<Trial> {
  trial: Kept<Trial> | undefined;
  start: (work: string, send: () => Promise<Trial>) => Promise<void>;
  /** Call it after each change of the form. */
  compareWith: (work: string) => void;
  /** For when something outside the form has changed under the trial. */
  outdate: () => void;
}

/** The trial is kept in the draft under `key`. `isStaleAfterReload` is for one that the restored form would not match. */
export function useLastTrial<Trial extends { id: string }>(
  key: string,
  isStaleAfterReload: (trial: Trial) => boolean = () => false,
): LastTrial<Trial> {
  const [trial, setTrial] = useDraftState<Kept<Trial> | undefined>(
    key,
    undefined,
    (kept) => kept && { ...kept, isStale: kept.isStale || isStaleAfterReload(kept) },
  );
  // The work may hold secrets, so it is not in the draft.
  const tried = useRef<string>(undefined);
  const latest = useRef<string>(undefined);
  return {
    trial,
    async start(work, send) {
      latest.current = work;
      const started = await send();
      tried.current = work;
      // The form may have been changed while the request was under way.
      setTrial({ ...started, isStale: latest.current !== work });
    },
    compareWith(work) {
      latest.current = work;
      if (!trial) return;
      // After a reload, the first call has the form as it was restored.
      if (!trial.isStale) tried.current ??= work;
      const isStale = tried.current !== work;
      if (isStale !== trial.isStale) setTrial({ ...trial, isStale });
    },
    outdate() {
      tried.current = undefined;
      setTrial(trial && { ...trial, isStale: true });
    },
  };
}
