// The base of every request that changes something. A button or a form runs its work with `usePress`. That work passes
// each SDK call to the function of its subject, as in `changeStack(id, client.pause(id))`, which refreshes the page.
import { useMutation } from "@tanstack/react-query";
import { useRef } from "react";
import type { Key } from "./keys.js";
import { queries } from "./live.js";

/** Reads the queries with these keys again. A change counts as done once those on the page are fresh. */
export async function refreshAfter<Result>(
  sending: Promise<Result>,
  changed: Key[] | ((result: Result) => Key[]),
): Promise<Result> {
  const result = await sending;
  const keys = typeof changed === "function" ? changed(result) : changed;
  await Promise.all(keys.map((queryKey) => queries.invalidateQueries({ queryKey })));
  return result;
}

interface Press {
  /** Does nothing while an earlier call is under way, so a double click acts once. */
  run: (work: () => Promise<unknown>) => void;
  busy: boolean;
  error: Error | undefined;
  clear: () => void;
}

/** The state of one button or form, whichever changes its work is made of. */
export function usePress(): Press {
  // The mutation's own state changes only with the next render, which a double click does not wait for.
  const isUnderWay = useRef(false);
  const { mutate, isPending, error, reset } = useMutation({
    mutationFn: (work: () => Promise<unknown>) => work(),
    onSettled: () => (isUnderWay.current = false),
  });
  function run(work: () => Promise<unknown>): void {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    mutate(work);
  }
  return { run, busy: isPending, error: error ?? undefined, clear: reset };
}
