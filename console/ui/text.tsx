// Small pieces of text that many pages have.
import { useSyncExternalStore, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { useParams, withParams } from "../data/address.js";

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

export function words(name: string): string {
  const spaced = name.replace(/[_-]/g, " ").replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

/** Such as "a, b, c and 40 more". */
export function someOf(names: string[], shown: number = 5): string {
  const more = names.length - shown;
  return names.slice(0, shown).join(", ") + (more > 0 ? ` and ${more.toLocaleString("en")} more` : "");
}

const units: [name: string, seconds: number][] = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];

export function duration(milliseconds: number): string {
  const seconds = Math.abs(milliseconds) / 1000;
  const [name, size] = units.find(([, least]) => seconds >= least) ?? ["s", 1];
  return `${seconds < 10 ? seconds.toFixed(1) : Math.round(seconds / size)} ${name}`;
}

export function timeBetween(start: string, end: string): string {
  return duration(Date.parse(end) - Date.parse(start));
}

const MINUTE_MS = 60_000;

export function Time({ at }: { at: string | null }): ReactNode {
  const now = useNow();
  if (!at) return <span className="muted">never</span>;
  const ago = now - Date.parse(at);
  let text = ago > 0 ? `${duration(ago)} ago` : `in ${duration(ago)}`;
  if (Math.abs(ago) < MINUTE_MS) text = ago > -MINUTE_MS / 2 ? "just now" : "in a moment";
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {text}
    </time>
  );
}

/** The present time. The component renders again once a minute. */
function useNow(): number {
  useSyncExternalStore(everyMinute, () => Math.floor(Date.now() / MINUTE_MS));
  return Date.now();
}

function everyMinute(listener: () => void): () => void {
  const timer = setInterval(listener, MINUTE_MS);
  return () => clearInterval(timer);
}

/** The link that names a row or an item. */
export function NameLink({ href, name }: { href: string; name: string }): ReactNode {
  return (
    <Link href={href} className="name">
      {name}
    </Link>
  );
}

export function StackLink({ id }: { id: string }): ReactNode {
  return <NameLink href={`/stacks/${id}`} name={id} />;
}

/** A resource's ID in its cloud. A long one is cut off, and shown whole in its tooltip. */
export function CloudId({ id }: { id: string | null }): ReactNode {
  if (!id) return null;
  return (
    <div className="clip" title={id}>
      <code>{id}</code>
    </div>
  );
}

export function shortVersion(id: string): string {
  return id.replace("ver_", "").slice(0, 8);
}

/** Each label leads to the stacks that have it. In the list of stacks, it narrows the filters that are set. */
export function Labels({ labels }: { labels: Record<string, string> }): ReactNode {
  const [path] = useLocation();
  const [params] = useParams();
  const filters = path === "/stacks" ? params : {};
  const terms = filters.selector?.split(",").map((term) => term.trim()) ?? [];
  return Object.entries(labels).map(([key, value]) => {
    const selector = [...new Set([...terms, `${key}=${value}`])].join(",");
    return (
      <Link key={key} className="tag" href={withParams("/stacks", { ...filters, selector, cursor: undefined })}>
        {key}={value}
      </Link>
    );
  });
}

/** A first word such as "shop/acme" is a name, and stays as it is written. */
export function asSentence(phrase: string): string {
  return phrase.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()) + (/[.?!]$/.test(phrase) ? "" : ".");
}
