import type { ReactNode } from "react";
import { ApiError } from "stackyard/client";
import { Link } from "wouter";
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

/** The first is also shown for a path that no tab has. */
const tabs = [
  { path: "", title: "Overview", Content: StackOverview },
  { path: "/resources", title: "Resources", Content: ResourceTree },
  { path: "/history", title: "History", Content: StackHistory },
  { path: "/state", title: "State", Content: StackState },
  { path: "/inputs", title: "Inputs", Content: StackInputs },
  { path: "/settings", title: "Settings", Content: StackSettingsForm },
  { path: "/queue", title: "Queue", Content: StackQueue },
] as const;

export function StackPage({ id, tab }: { id: string; tab: string }): ReactNode {
  const query = useStack(id);
  const stack = shownDataOf(query);
  const openPath = tab && `/${tab}`;
  const { Content } = tabs.find(({ path }) => path === openPath) ?? tabs[0];
  const queued = stack?.queued ? ` (${stack.queued})` : "";
  const links = Object.fromEntries(
    tabs.map(({ path, title }) => [`/stacks/${id}${path}`, path === "/queue" ? title + queued : title]),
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
              <Tabs label="Parts of the stack" tabs={links} current={`/stacks/${id}${openPath}`} />
              <Content id={id} stack={found} />
            </>
          )}
        </Loaded>
      )}
    </Page>
  );
}
