import type { ReactNode } from "react";
import type { Json } from "stackyard/client";
import { Card, Facts } from "./page.js";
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
  const show = (value: Json): ReactNode => <pre>{typeof value === "string" ? value : pretty(value)}</pre>;
  const facts = Object.entries(values).map(([name, value]) => [name, show(value)] as const);
  return facts.length === 0 ? <Empty>{empty}</Empty> : <Facts looks="values" facts={Object.fromEntries(facts)} />;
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
