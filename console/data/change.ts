// The base of every request that changes something. Each one is a typed hook of its feature, made with `useChange`.
import { useMutation, type UseMutationResult } from "@tanstack/react-query";
import { useRef } from "react";
import type { Key } from "./keys.js";
import { queries } from "./live.js";

export type Change<Input = void, Result = unknown> = UseMutationResult<Result, Error, Input>;

/** The input of a change that acts only once, however often it is sent with the same key. */
export interface Keyed<Request> {
  request: Request;
  idempotencyKey?: string;
}

/** `changed` names the queries that are read again. The change counts as done once those on the page are fresh. */
export function useChange<Input = void, Result = unknown>(
  send: (input: Input) => Promise<Result>,
  changed: Key[] | ((result: Result) => Key[]),
): Change<Input, Result> {
  return useMutation({
    mutationFn: (input: Input) => send(input),
    onSuccess(result) {
      const keys = typeof changed === "function" ? changed(result) : changed;
      return Promise.all(keys.map((queryKey) => queries.invalidateQueries({ queryKey })));
    },
  });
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
