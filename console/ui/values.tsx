import type { ReactNode } from "react";
import type { Json } from "stackyard/client";
import { Card } from "./page.js";
import { Empty } from "./states.js";

/** A value for people to read. JSON that is held in a string is laid out too. */
export function pretty(value: Json | undefined): string {
  if (typeof value !== "string") return value === undefined ? "" : JSON.stringify(value, null, 2);
  if (!/^\s*[{[]/.test(value)) return value;
  try {
    return JSON.stringify(JSON.parse(value), null, 2);
  } catch {
    return value;
  }
}

export function Values({ values, empty }: { values: Record<string, Json>; empty?: ReactNode }): ReactNode {
  const entries = Object.entries(values);
  if (entries.length === 0) return <Empty>{empty}</Empty>;
  return (
    <dl className="facts values">
      {entries.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <pre>{typeof value === "string" ? value : pretty(value)}</pre>
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** It is left out if there are no values. */
export function ValuesCard({ title, values }: { title: string; values: Record<string, Json> }): ReactNode {
  if (Object.keys(values).length === 0) return null;
  return (
    <Card title={title}>
      <Values values={values} />
    </Card>
  );
}
