// Filters, orders and pages are kept in the address, so that a link shows what its sender saw.
import { useLocation, useSearch } from "wouter";
import { navigate } from "wouter/use-browser-location";

export type Params = Record<string, string | undefined>;

export function withParams(path: string, params: Params): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given)}`;
}

/** Changing a filter or the order drops the cursor, and so goes back to the first page. */
export function useParams(): [Params, (changes: Params) => void] {
  const [path] = useLocation();
  // This renders again when the query changes. Its result is not used, since it would be decoded twice.
  useSearch();
  const read = (): Params => Object.fromEntries(new URLSearchParams(location.search));
  const change = (changes: Params): void =>
    navigate(withParams(path, { ...read(), cursor: undefined, ...changes }), { replace: !("cursor" in changes) });
  return [read(), change];
}

export function idOf({ project, stack }: { project: string; stack: string }): string {
  return `${project}/${stack}`;
}

export function nameOf(id: string): { project: string; stack: string } {
  const [project = "", stack = ""] = id.split("/");
  return { project, stack };
}
