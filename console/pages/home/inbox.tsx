// Lists what waits for a person: approvals, halted and paused rollouts, partly updated stacks, orphans and drift.
import type { ReactNode } from "react";
import { conditionNames, type Page, type Rollout, type StackSummary } from "stackyard/client";
import { Link } from "wouter";
import { nameInUrn } from "../../changes/violations.js";
import { idOf } from "../../data/address.js";
import { useFailures } from "../../data/failures.js";
import { useWaiting, type Waiting } from "../../data/inbox.js";
import { Card } from "../../ui/page.js";
import { Empty, Loaded } from "../../ui/states.js";
import { Status } from "../../ui/status.js";
import { asSentence, count, NameLink } from "../../ui/text.js";
import { describeDeployment } from "../deployments/status.js";
import { describePartialUpdate } from "../stack/notes.js";

interface Item {
  href: string;
  title: string;
  detail: string;
}

interface Kind {
  /** The status whose colour the label has. */
  status: string;
  label: string;
  items: Item[];
  /** A link to the whole list, if there are more than these. */
  more?: { href: string; name: string };
}

function listed<T>(
  { items, next }: Page<T>,
  toItem: (found: T) => Item,
  more?: Kind["more"],
): Pick<Kind, "items" | "more"> {
  return { items: items.map(toItem), more: next ? more : undefined };
}

function ofRollout({ id, title, reason, counts }: Rollout): Item {
  return {
    href: `/rollouts/${id}`,
    title,
    detail: reason ? asSentence(reason) : `${count(counts.pending, "stack")} to go`,
  };
}

function ofStack(stack: Pick<StackSummary, "project" | "stack">, detail: string): Item {
  return { href: `/stacks/${idOf(stack)}`, title: idOf(stack), detail };
}

function kindsOf({ approvals, waves, halted, paused, partlyUpdated, unchecked, orphans, drifted }: Waiting): Kind[] {
  return [
    {
      status: "awaiting_approval",
      label: "Approval",
      ...listed(
        approvals,
        (found) => ({
          href: `/deployments/${found.id}`,
          title: describeDeployment(found),
          detail: [found.requestedBy, found.message].filter(Boolean).join(": "),
        }),
        { href: "/deployments?status=awaiting_approval", name: "All approvals" },
      ),
    },
    {
      status: "awaiting_approval",
      label: "Next wave",
      ...listed(waves, ofRollout, { href: "/rollouts?status=awaiting_approval", name: "All waiting rollouts" }),
    },
    {
      status: "halted",
      label: "Halted",
      ...listed(halted, ofRollout, { href: "/rollouts?status=halted", name: "All halted rollouts" }),
    },
    {
      status: "paused",
      label: "Paused",
      ...listed(paused, ofRollout, { href: "/rollouts?status=paused", name: "All paused rollouts" }),
    },
    {
      status: "failed",
      label: conditionNames["partly-updated"],
      ...listed(
        partlyUpdated,
        (stack) => ofStack(stack, stack.partialUpdate ? describePartialUpdate(stack.partialUpdate) : ""),
        { href: "/stacks?show=partly-updated", name: "All partly updated stacks" },
      ),
    },
    {
      status: "failed",
      label: conditionNames["drift-check-failed"],
      ...listed(unchecked, (stack) => ofStack(stack, stack.failure?.message ?? ""), {
        href: "/stacks?show=drift-check-failed",
        name: "All stacks whose drift check failed",
      }),
    },
    {
      status: "held",
      label: "Orphan",
      ...listed(orphans, (orphan) => ofStack(orphan, `${nameInUrn(orphan.urn)} may exist without being managed`)),
    },
    {
      status: "drifted",
      label: conditionNames.drifted,
      ...listed(drifted, (stack) => ofStack(stack, "Something was changed in its cloud"), {
        href: "/stacks?show=drifted",
        name: "All drifted stacks",
      }),
    },
  ];
}

export function Inbox(): ReactNode {
  const query = useWaiting();
  const hasFailures = Boolean(useFailures().data?.items.length);
  return (
    <Card title="Needs a person">
      <Loaded query={query}>
        {(waiting) => {
          const kinds = kindsOf(waiting).filter(({ items }) => items.length > 0);
          if (kinds.length === 0)
            return <Empty>{hasFailures ? "Nothing else is waiting." : "Nothing is waiting."}</Empty>;
          return (
            <ul className="rows inbox">
              {kinds.flatMap(({ status, label, items, more }) => [
                ...items.map(({ href, title, detail }) => (
                  <li key={label + href + detail}>
                    <Status of={status}>{label}</Status>
                    <div className="grow">
                      <NameLink href={href} name={title} />
                      <p className="muted clip">{detail}</p>
                    </div>
                  </li>
                )),
                more && (
                  <li key={more.href}>
                    <Link href={more.href}>{more.name}</Link>
                  </li>
                ),
              ])}
            </ul>
          );
        }}
      </Loaded>
    </Card>
  );
}
