import type { ReactNode } from "react";
import { ApiError, type Stack } from "stackyard/client";
import { Link } from "wouter";
import { idOf } from "../../data/address.js";
import { shownDataOf } from "../../data/live.js";
import { useStack } from "../../data/stack.js";
import { Page, Tabs } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Note } from "../../ui/status.js";
import { StackStatus } from "../stacks/table.js";
import { StackActions } from "./actions.js";
import { StackHistory, StackQueue } from "./history.js";
import { StackInputs } from "./inputs.js";
import { StackOverview } from "./overview.js";
import { ResourceTree } from "./resources.js";
import { StackSettingsForm } from "./settings/form.js";
import { StackState } from "./state.js";

const tabs = {
  "": "Overview",
  resources: "Resources",
  history: "History",
  state: "State",
  inputs: "Inputs",
  settings: "Settings",
  queue: "Queue",
};

export function StackPage({ id, tab }: { id: string; tab: string }): ReactNode {
  const query = useStack(id);
  const stack = shownDataOf(query);
  const hrefOf = (name: string): string => (name ? `/stacks/${id}/${name}` : `/stacks/${id}`);
  const links = Object.fromEntries(
    Object.entries(tabs).map(([name, title]) => [
      hrefOf(name),
      name === "queue" && stack?.queued ? `Queue (${stack.queued})` : title,
    ]),
  );
  const badges = stack && (
    <>
      <StackStatus stack={stack} />
      {stack.settings.protected && <span className="tag">protected</span>}
      {stack.settings.pinned && <span className="tag">pinned</span>}
    </>
  );
  const isGone = query.error instanceof ApiError && query.error.code === "stack_not_found";
  return (
    <Page
      title={id}
      parent={{ href: "/stacks", name: "Stacks" }}
      badges={badges}
      actions={stack && <StackActions stack={stack} />}
    >
      {isGone ? (
        <>
          <Note tone="idle" title="There is no such stack now">
            <p>
              It was destroyed, or has only been previewed. <Link href="/new">Deploy a new stack</Link>
            </p>
          </Note>
          <StackHistory id={id} />
        </>
      ) : (
        <Loaded query={query}>
          {(found) => (
            <>
              <Tabs label="Parts of the stack" tabs={links} current={hrefOf(tab)} />
              <Tab tab={tab} stack={found} />
            </>
          )}
        </Loaded>
      )}
    </Page>
  );
}

function Tab({ tab, stack }: { tab: string; stack: Stack }): ReactNode {
  switch (tab) {
    case "resources":
      return <ResourceTree stack={stack} />;
    case "history":
      return <StackHistory id={idOf(stack)} stack={stack} />;
    case "state":
      return <StackState stack={stack} />;
    case "inputs":
      return <StackInputs stack={stack} />;
    case "settings":
      return <StackSettingsForm stack={stack} />;
    case "queue":
      return <StackQueue stack={stack} />;
    default:
      return <StackOverview stack={stack} />;
  }
}
