// What a deployment changes. Deletes and replacements come first.
import { memo, useState, type ReactNode } from "react";
import { describeEffect, effectOf, type Counts, type Effect, type ResourceDiff } from "stackyard/client";
import { Empty } from "../ui/states.js";
import { count, someOf, words } from "../ui/text.js";
import { signOf } from "./counts.js";
import { PropertyChange } from "./property.js";

/** With more resources than this, they start collapsed. Deletes and replacements are counted apart. */
const MOST_OPEN = 12;

interface DiffProps {
  diff: ResourceDiff[];
  /** Whether the changes are planned, which is the default, have been applied, or were found in the cloud. */
  kind?: Counts["kind"];
  /** Other words for what happens to a resource. */
  labels?: Partial<Record<Effect, string>>;
}

export const Diff = memo(function Diff({ diff, kind = "planned", labels }: DiffProps): ReactNode {
  const [filter, setFilter] = useState("");
  if (diff.length === 0)
    return <Empty>{kind === "planned" ? "No resource would change." : "No resource changed."}</Empty>;
  const labelOf = (resource: ResourceDiff): string => {
    const effect = effectOf(resource);
    return labels?.[effect] ?? (kind === "planned" ? effect : describeEffect(effect, kind));
  };
  const destructive = diff.filter((resource) => resource.destructive);
  const isShown = (resource: ResourceDiff): boolean =>
    `${labelOf(resource)} ${resource.urn}`.toLowerCase().includes(filter.trim().toLowerCase());
  const shown = [...destructive, ...diff.filter((resource) => !resource.destructive)].filter(isShown);
  const startsOpen = (resource: ResourceDiff): boolean =>
    (resource.destructive ? destructive : diff).length <= MOST_OPEN;
  return (
    <>
      {destructive.length > 0 && <p className="warning">{describeDestructive(destructive, kind)}</p>}
      {diff.length > MOST_OPEN && (
        <div className="toolbar">
          <input
            type="search"
            aria-label="Filter the changes"
            placeholder="Filter by name, type or change"
            value={filter}
            onChange={(event) => setFilter(event.target.value)}
          />
          <span className="muted">{count(shown.length, "resource")}</span>
        </div>
      )}
      {shown.map((resource) => (
        <ResourceChange
          key={`${resource.op} ${resource.urn}`}
          resource={resource}
          label={labelOf(resource)}
          startsOpen={startsOpen(resource)}
        />
      ))}
    </>
  );
});

/** Such as "To delete: a, b. To retain: c." */
function describeDestructive(destructive: ResourceDiff[], kind: Counts["kind"]): string {
  const sentences = [...Map.groupBy(destructive, effectOf)].map(
    ([effect, resources]) => `${words(describeEffect(effect, kind))}: ${someOf(resources.map(({ name }) => name))}.`,
  );
  return sentences.join(" ");
}

interface ChangeProps {
  resource: ResourceDiff;
  label: string;
  startsOpen: boolean;
}

const ResourceChange = memo(function ResourceChange({ resource, label, startsOpen }: ChangeProps): ReactNode {
  const [isOpen, setOpen] = useState(startsOpen);
  const { name, type, urn, destructive, retained, properties } = resource;
  const effect = effectOf(resource);
  const staysInCloud = destructive && (effect === "forget" || retained);
  return (
    <details
      className={destructive ? "resource destructive" : "resource"}
      open={isOpen}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary title={urn}>
        <span className={`op op-${effect}`}>
          {signOf(effect)} {label}
        </span>
        <strong className="clip">{name}</strong>
        <span className="muted clip">{type}</span>
        {staysInCloud && (
          <span className="tag">{effect === "replace" ? "the old one stays in its cloud" : "stays in its cloud"}</span>
        )}
      </summary>
      {isOpen && properties.map((property) => <PropertyChange key={property.path} {...property} />)}
    </details>
  );
});
