import { useState, type ReactNode } from "react";
import type { Stack } from "stackyard/client";
import { useHasSession } from "../../data/live.js";
import { useRefusal } from "../../data/rights.js";
import { useSecrets, type Secrets } from "../../data/stack.js";
import { Button } from "../../ui/button.js";

export function hasMask(values: unknown): boolean {
  return JSON.stringify(values).includes("[secret]");
}

/**
 * Gives that part with its secrets, and the button that asks for it. Secrets are read only on request. They are hidden again when
 * the page or the session ends, or the right is lost.
 */
export function useRevealed<Part extends keyof Secrets>(
  stack: Stack,
  part: Part,
): [Secrets[Part] | undefined, ReactNode] {
  const [isWanted, setWanted] = useState(false);
  const hasSession = useHasSession();
  const refusal = useRefusal()("readSecrets", stack);
  if (isWanted && (!hasSession || refusal)) setWanted(false);
  const { data, error, isFetching } = useSecrets(stack, part, isWanted);
  return [
    isWanted && !error ? data : undefined,
    <>
      <span role="status" className={error ? "bad" : "muted"}>
        {isWanted && (error?.message ?? (isFetching && "Reading them…"))}
      </span>
      <Button onClick={() => setWanted(!isWanted)} refusal={refusal}>
        {isWanted ? "Hide secrets" : "Show secrets"}
      </Button>
    </>,
  ];
}
