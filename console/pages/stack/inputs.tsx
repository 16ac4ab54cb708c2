import type { ReactNode } from "react";
import type { Stack } from "stackyard/client";
import { Link } from "wouter";
import { idOf } from "../../data/address.js";
import { Card } from "../../ui/page.js";
import { Values, ValuesCard } from "../../ui/values.js";
import { hasMask, useRevealed } from "./secrets.js";

export function StackInputs({ stack }: { stack: Stack }): ReactNode {
  const [revealed, revealButton] = useRevealed(stack, "values");
  const shown = revealed ?? stack;
  const { inputs, config, secrets } = shown.effective ?? shown;
  return (
    <>
      <div className="actions apart">
        <p className="muted">
          {stack.shared.length > 0 && `These include the shared values of ${stack.shared.join(", ")}. `}
          To change these values, <Link href={`/stacks/${idOf(stack)}/deploy`}>deploy the stack</Link>.
        </p>
        <div className="actions">
          {hasMask([stack.inputs, stack.config, stack.secrets, stack.effective]) && revealButton}
        </div>
      </div>
      <Card title="Inputs">
        <Values values={inputs} empty="It has no inputs." />
      </Card>
      <ValuesCard title="Pulumi config" values={config} />
      <ValuesCard title="Secrets" values={secrets} />
    </>
  );
}
