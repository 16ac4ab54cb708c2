// A set's values. Only a program knows which of its inputs are secret, so all are hidden until somebody asks.
import { useState, type ReactNode } from "react";
import type { SharedSet } from "stackyard/client";
import { useHasSession } from "../../data/live.js";
import { revealSharedSet } from "../../data/shared-values.js";
import { ActionButton } from "../../ui/action-button.js";

export type SetValues = NonNullable<SharedSet["values"]>;

export const noValues: SetValues = { inputs: {}, secrets: {}, config: {} };

export function masksFor(names: string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, "[secret]"]));
}

/** Gives the values, and the button that shows them. They are hidden again when the set changes or the session ends. */
export function useSetValues(set: SharedSet): { values: SetValues; isRevealed: boolean; button: ReactNode } {
  const { name, keys, updatedAt } = set;
  const [read, setRead] = useState<SharedSet>();
  if (!useHasSession() && read) setRead(undefined);
  const revealed = read && read.updatedAt >= updatedAt ? read.values : null;
  const toggle = async (): Promise<void> => setRead(revealed ? undefined : await revealSharedSet(name));
  return {
    values: revealed ?? {
      inputs: masksFor(keys.inputs),
      secrets: masksFor(keys.secrets),
      config: masksFor(keys.config),
    },
    isRevealed: revealed !== null,
    button: (
      <ActionButton act={toggle} needs="readSharedSecrets">
        {revealed ? "Hide the values" : "Show the values"}
      </ActionButton>
    ),
  };
}
