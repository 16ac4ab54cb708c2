import type { ReactNode } from "react";
import { navigate } from "wouter/use-browser-location";
import { useRefusal } from "../../data/rights.js";
import { Button } from "../../ui/button.js";
import { count } from "../../ui/text.js";

/** Opens the form of a rollout for these stacks, so that the change gets its dry run and its waves. */
export function RollOutTo({ stacks }: { stacks: string[] }): ReactNode {
  return (
    <Button
      look="primary"
      onClick={() => navigate("/rollouts/new", { state: { stacks } })}
      refusal={useRefusal()(["deploy", "preview"])}
    >
      Roll out to {count(stacks.length, "stack")}
    </Button>
  );
}
