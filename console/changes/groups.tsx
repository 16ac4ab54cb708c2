// A dry run's result, with the stacks grouped by their changes.
import { useState, type ReactNode } from "react";
import { countEffects, type ChangeGroup, type Rollout } from "stackyard/client";
import { useChangeGroups, useRolloutViolations } from "../data/rollouts.js";
import { HookCommand } from "../pages/deployments/hooks.js";
import { Button } from "../ui/button.js";
import { Card } from "../ui/page.js";
import { StackNames } from "../ui/stack-names.js";
import { Empty, Loaded } from "../ui/states.js";
import { count, someOf } from "../ui/text.js";
import { ChangeCounts } from "./counts.js";
import { Diff } from "./diff.js";
import { Violations } from "./violations.js";

const GROUPS_AT_ONCE = 20;

export function ChangeGroups({ rollout }: { rollout: Rollout }): ReactNode {
  const [shown, setShown] = useState(GROUPS_AT_ONCE);
  const query = useChangeGroups(rollout);
  return (
    <Card title={summarize(query.data?.items ?? [])}>
      <Loaded query={query}>
        {({ items }) => (
          <>
            {items.length === 0 && (
              <Empty>
                {rollout.finishedAt
                  ? "No stack could be previewed. Its error says why."
                  : "The first previews are running."}
              </Empty>
            )}
            {items.slice(0, shown).map((group) => (
              <Group key={group.stacks[0]} group={group} startsOpen={items.length <= 4} />
            ))}
            {items.length > shown && (
              <div className="card-foot">
                <Button onClick={() => setShown(shown + GROUPS_AT_ONCE)}>Show more groups</Button>
              </div>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function summarize([largest, ...others]: ChangeGroup[]): string {
  if (!largest) return "Changes";
  const alike = largest.stacks.length;
  const differ = others.reduce((sum, group) => sum + group.stacks.length, 0);
  if (differ === 0) return alike === 1 ? "1 stack" : `All ${alike.toLocaleString("en")} alike`;
  if (alike === 1) return `All ${(differ + 1).toLocaleString("en")} differ`;
  return `${alike.toLocaleString("en")} alike, ${differ.toLocaleString("en")} ${differ === 1 ? "differs" : "differ"}`;
}

function Group({ group, startsOpen }: { group: ChangeGroup; startsOpen: boolean }): ReactNode {
  const [isOpen, setOpen] = useState(startsOpen);
  const { stacks, diff, hooks, changingUpstreams } = group;
  return (
    <details className="change-group" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <strong>{count(stacks.length, "stack")}</strong>
        {diff.length > 0 && <ChangeCounts counts={{ kind: "planned", resources: countEffects(diff) }} />}
        {changingUpstreams.length > 0 && <span>may change with new outputs of {someOf(changingUpstreams)}</span>}
        {diff.length === 0 && changingUpstreams.length === 0 && <span>no change</span>}
        {!isOpen && <span className="muted clip">{someOf(stacks)}</span>}
      </summary>
      {isOpen && <StackNames stacks={stacks} />}
      {isOpen && diff.length > 0 && <Diff diff={diff} />}
      {isOpen && hooks.length > 0 && (
        <ul className="rows" aria-label="Hooks that would run">
          {hooks.map((hook) => (
            <li key={hook.name}>
              <span className="tag">hook</span>
              <div className="grow">
                <HookCommand hook={hook} />
              </div>
            </li>
          ))}
        </ul>
      )}
    </details>
  );
}

export function RolloutViolations({ rollout }: { rollout: Rollout }): ReactNode {
  const { data } = useRolloutViolations(rollout);
  return <Violations violations={(data?.items ?? []).map((group) => ({ ...group, where: someOf(group.stacks) }))} />;
}
