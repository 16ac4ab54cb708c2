// The buttons that lead to the form of a new stack or a new rollout.
import type { ReactNode } from "react";
import { navigate } from "wouter/use-browser-location";
import { withParams, type Params } from "../data/address.js";
import { Button, type ButtonProps } from "./button.js";

export function NewStackButton({ program, text = "New stack" }: { program?: string; text?: string }): ReactNode {
  return (
    <Button look="primary" href={withParams("/new", { program })} needs="deploy">
      {text}
    </Button>
  );
}

interface NewRolloutProps extends Pick<ButtonProps, "look" | "label" | "refusal" | "children"> {
  /** What the form starts with. */
  params?: Params;
  /** They go in the history's state, since they may be too many for an address. */
  stacks?: string[];
}

export function NewRolloutButton({ params = {}, stacks, ...button }: NewRolloutProps): ReactNode {
  const open = (): void => navigate(withParams("/rollouts/new", params), { state: stacks && { stacks } });
  return <Button {...button} onClick={open} needs={["deploy", "preview"]} />;
}
