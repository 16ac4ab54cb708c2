// The service's sentences have IDs and times in UTC, which suit a terminal. Here they become links and local times.
import { Fragment, type ReactNode } from "react";
import { Link } from "wouter";
import { shortVersion } from "../../ui/text.js";
import { dateAndTime } from "../windows/freeze-note.js";

const idOrTime = /\b((?:rol|dep|ver)_[\da-f]+|\d{4}-\d\d-\d\dT[\d:.]+Z)\b/;

export function Sentence({ text }: { text: string }): ReactNode {
  // An ID that only says which one is meant, as in "a later update, dep_1a2b,", is linked from those words.
  const parts = text.replace(/a later update, (dep_\w+)/, "$1").split(idOrTime);
  const deployment = text.includes("a later update, dep_") ? "a later update" : "a deployment";
  function show(part: string): ReactNode {
    if (part.startsWith("dep_")) return <Link href={`/deployments/${part}`}>{deployment}</Link>;
    if (part.startsWith("rol_")) return <Link href={`/rollouts/${part}`}>an earlier rollout</Link>;
    return part.startsWith("ver_") ? <code>{shortVersion(part)}</code> : dateAndTime(part);
  }
  return (
    <p className="message">
      {parts.map((part, index) => (
        <Fragment key={index}>{index % 2 === 0 ? part : show(part)}</Fragment>
      ))}
    </p>
  );
}
