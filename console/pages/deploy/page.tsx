// The pages that deploy a new stack or an existing one. Both forms are made from the program's schema.
import type { ReactNode } from "react";
import type { ProgramInfo, Stack } from "stackyard/client";
import { Link, useLocation } from "wouter";
import { useParams, withParams } from "../../data/address.js";
import { usePrograms } from "../../data/programs.js";
import { useStack } from "../../data/stack.js";
import { Card, Page } from "../../ui/page.js";
import { Empty, Loaded } from "../../ui/states.js";
import { FreezeNote } from "../windows/freeze-note.js";
import { DeployForm } from "./form.js";

const PASSES_FREEZE = "A deployment that you start here is not held back.";

export function DeployPage({ id }: { id: string }): ReactNode {
  return (
    <Page title={`Deploy ${id}`} parent={{ href: `/stacks/${id}`, name: id }}>
      <FreezeNote effect={PASSES_FREEZE} />
      <Loaded query={useStack(id)}>
        {(stack) =>
          stack.program ? <DeployForm program={stack.program} stack={stack} /> : <ChooseAndDeploy stack={stack} />
        }
      </Loaded>
    </Page>
  );
}

export function NewStackPage(): ReactNode {
  return (
    <Page title="New stack" parent={{ href: "/stacks", name: "Stacks" }}>
      <FreezeNote effect={PASSES_FREEZE} />
      <ChooseAndDeploy />
    </Page>
  );
}

function ChooseAndDeploy({ stack }: { stack?: Stack }): ReactNode {
  const [{ program }] = useParams();
  const programs = usePrograms();
  if (program) return <DeployForm key={program} program={program} stack={stack} />;
  return (
    <Loaded query={programs}>
      {(found) => (
        <>
          <Choices title="Choose one of your programs" programs={found.filter(({ kind }) => kind !== "catalogue")}>
            You have none yet. <code>stackyard init</code> writes one that needs no cloud.
          </Choices>
          <Choices title="Or one from the catalogue" programs={found.filter(({ kind }) => kind === "catalogue")}>
            Your own programs have taken all their names.
          </Choices>
        </>
      )}
    </Loaded>
  );
}

/** The children are shown if there is no program. */
function Choices(props: { title: string; programs: ProgramInfo[]; children: ReactNode }): ReactNode {
  const [path] = useLocation();
  return (
    <Card title={props.title}>
      {props.programs.length === 0 && <Empty>{props.children}</Empty>}
      <div className="tiles">
        {props.programs.map(({ name, description, error }) => (
          <Link key={name} className="card" href={error ? `/programs/${name}` : withParams(path, { program: name })}>
            <strong>{name}</strong>
            <span className={error ? "bad" : "muted"}>{error ? "It cannot be loaded. See why." : description}</span>
          </Link>
        ))}
      </div>
    </Card>
  );
}
