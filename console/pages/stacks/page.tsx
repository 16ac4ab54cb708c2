import { useState, type ReactNode } from "react";
import { conditionNames, type StackFilter, type StackOrder } from "stackyard/client";
import { Link } from "wouter";
import { idOf, useParams, type Params } from "../../data/address.js";
import { SLOW_MS } from "../../data/live.js";
import { useOverview } from "../../data/overview.js";
import { readAllStacks, useStacks } from "../../data/stacks.js";
import { ActionButton } from "../../ui/action-button.js";
import { Button } from "../../ui/button.js";
import { ChoiceFilter, choicesOf, TextFilter } from "../../ui/filters.js";
import { NewRolloutButton, NewStackButton } from "../../ui/new-buttons.js";
import { Page } from "../../ui/page.js";
import { CountedPager } from "../../ui/pager.js";
import { Loaded } from "../../ui/states.js";
import { count, shortVersion } from "../../ui/text.js";
import { StackTable } from "./table.js";

const PER_PAGE = 100;

/** Each is a filter of its own in the API. */
const marks = {
  awaitingApproval: "Awaiting approval",
  drifted: "Drifted",
  stale: "Stale",
  held: "Paused or held",
  behind: "Not on the current version",
};

function filterOf({ q, selector, project, program, version, cause, show = "" }: Params): StackFilter {
  const filter = { q, selector, project, program, version, cause };
  if (Object.hasOwn(marks, show)) return { ...filter, [show]: true };
  return Object.hasOwn(conditionNames, show) ? { ...filter, condition: show as StackFilter["condition"] } : filter;
}

export function StacksPage(): ReactNode {
  const [params] = useParams();
  return (
    <Page title="Stacks" actions={<NewStackButton />}>
      <div className="card">
        <Filters />
        <Matches filter={filterOf(params)} />
      </div>
    </Page>
  );
}

function Filters(): ReactNode {
  const [params] = useParams();
  const spread = useOverview({ every: SLOW_MS }).data?.versions ?? [];
  const programs = spread.map(({ program }) => program);
  const versions = spread
    .filter(({ program }) => (params.program ?? program) === program)
    .flatMap(({ version, subject }) =>
      version ? [[version, `${shortVersion(version)} ${subject ?? ""}`] as const] : [],
    );
  return (
    <div className="toolbar">
      <TextFilter param="q" label="Search by name" />
      <TextFilter param="selector" label="Labels: tier=free,region!=eu" onEnter />
      <ChoiceFilter param="show" label="Any condition" choices={{ ...conditionNames, ...marks }} />
      <ChoiceFilter param="program" label="Any program" choices={choicesOf(programs, String)} />
      <ChoiceFilter param="version" label="Any version" choices={Object.fromEntries(versions)} />
      {params.project && <ChoiceFilter param="project" label="Any project" choices={{}} />}
      {params.cause && <ChoiceFilter param="cause" label="Any cause" choices={{ [params.cause]: "Of one cause" }} />}
    </div>
  );
}

const nothing: ReadonlySet<string> = new Set();

/** The ticked stacks. They belong to one filter, so that no stack is selected that the filter hides. */
function useSelection(filter: StackFilter): [ReadonlySet<string>, (ids: ReadonlySet<string>) => void] {
  const key = JSON.stringify(filter);
  const [selection, setSelection] = useState({ key, ids: nothing });
  if (selection.key !== key) setSelection({ key, ids: nothing });
  return [selection.ids, (ids) => setSelection({ key, ids })];
}

function Matches({ filter }: { filter: StackFilter }): ReactNode {
  const [{ sort = "name", cursor }, change] = useParams();
  const [selected, select] = useSelection(filter);
  const query = useStacks({ ...filter, sort: sort as StackOrder, cursor, limit: PER_PAGE });
  const total = query.data?.total ?? 0;

  async function selectAll(): Promise<void> {
    select(new Set((await readAllStacks(filter)).filter(({ program }) => program).map(idOf)));
  }
  const empty = Object.values(filter).some(Boolean) ? (
    <>
      No stack matches. <Link href="/stacks">Clear the filters</Link>
    </>
  ) : (
    <>
      There are no stacks. <Link href="/new">Deploy the first</Link>
    </>
  );
  return (
    <>
      <div className="toolbar selection">
        <span className="grow" role="status">
          {selected.size > 0 ? `${selected.size.toLocaleString("en")} selected` : query.data && count(total, "stack")}
        </span>
        {selected.size > 0 && (
          <Button look="quiet" onClick={() => select(nothing)}>
            Clear
          </Button>
        )}
        {total > 1 && selected.size < total && (
          <ActionButton look="quiet" act={selectAll}>
            Select all {total.toLocaleString("en")}
          </ActionButton>
        )}
        <NewRolloutButton
          stacks={[...selected]}
          refusal={selected.size === 0 ? "Select some stacks first." : undefined}
        >
          Start a rollout
        </NewRolloutButton>
      </div>
      <Loaded query={query}>
        {({ items }) => (
          // While another filter is loading, the rows are still those of the last one, and must not be ticked.
          <StackTable
            stacks={items}
            selected={selected}
            onSelect={query.isPlaceholderData ? undefined : select}
            empty={empty}
          />
        )}
      </Loaded>
      <CountedPager
        offset={Number(cursor ?? 0)}
        perPage={PER_PAGE}
        total={total}
        onMove={(offset) => change({ cursor: offset > 0 ? String(offset) : undefined })}
      />
    </>
  );
}
