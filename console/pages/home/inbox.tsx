// Lists what waits for a person: approvals, halted and paused rollouts, partly updated stacks, orphans and drift.
import type { ReactNode } from "react";
import { conditionNames, type Deployment, type Rollout, type StackSummary } from "stackyard/client";
import { Link } from "wouter";
import { nameInUrn } from "../../changes/violations.js";
import { idOf } from "../../data/address.js";
import { useFailures, useWaiting, type Waiting } from "../../data/overview.js";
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

function ofApproval(deployment: Deployment): Item {
  const detail = [deployment.requestedBy, deployment.message].filter(Boolean).join(": ");
  return { href: `/deployments/${deployment.id}`, title: describeDeployment(deployment), detail };
}

interface Kind {
  /** The status whose colour the label has. */
  status: string;
  label: string;
  items: Item[];
  /** A link to the whole list, if there are more than these. */
  more?: ReactNode;
}

function kindsOf({ approvals, waves, halted, paused, partlyUpdated, unchecked, orphans, drifted }: Waiting): Kind[] {
  return [
    {
      status: "awaiting_approval",
      label: "Approval",
      items: approvals.items.map(ofApproval),
      more: approvals.next && <Link href="/deployments?status=awaiting_approval">All approvals</Link>,
    },
    {
      status: "awaiting_approval",
      label: "Next wave",
      items: waves.items.map(ofRollout),
      more: waves.next && <Link href="/rollouts?status=awaiting_approval">All waiting rollouts</Link>,
    },
    {
      status: "halted",
      label: "Halted",
      items: halted.items.map(ofRollout),
      more: halted.next && <Link href="/rollouts?status=halted">All halted rollouts</Link>,
    },
    {
      status: "paused",
      label: "Paused",
      items: paused.items.map(ofRollout),
      more: paused.next && <Link href="/rollouts?status=paused">All paused rollouts</Link>,
    },
    {
      status: "failed",
      label: conditionNames["partly-updated"],
      items: partlyUpdated.items.map((stack) =>
        ofStack(stack, stack.partialUpdate ? describePartialUpdate(stack.partialUpdate) : ""),
      ),
      more: partlyUpdated.next && <Link href="/stacks?show=partly-updated">All partly updated stacks</Link>,
    },
    {
      status: "failed",
      label: conditionNames["drift-check-failed"],
      items: unchecked.items.map((stack) => ofStack(stack, stack.failure?.message ?? "")),
      more: unchecked.next && <Link href="/stacks?show=drift-check-failed">All stacks whose drift check failed</Link>,
    },
    {
      status: "held",
      label: "Orphan",
      items: orphans.items.map((orphan) => ofStack(orphan, `${nameInUrn(orphan.urn)} may exist without being managed`)),
    },
    {
      status: "drifted",
      label: conditionNames.drifted,
      items: drifted.items.map((stack) => ofStack(stack, "Something was changed in its cloud")),
      more: drifted.next && <Link href="/stacks?show=drifted">All drifted stacks</Link>,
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
                more && <li key={label}>{more}</li>,
              ])}
            </ul>
          );
        }}
      </Loaded>
    </Card>
  );
}
