// What a refresh has done to a state.
import type { Refreshed } from "../model/loss.js";
import { existsInCloud, resourcesOf, type State } from "./snapshot.js";

/** Each of the resources in a cloud that `before` has, with whether `after` has lost it. */
export function refreshedBetween(before: State, after: State): Refreshed[] {
  // A refresh may give a resource another ID, and an alias another URN, but nothing changes both.
  const urns = new Set(resourcesOf(after).map(({ urn }) => urn));
  const ids = new Set(resourcesOf(after).map(({ type, id }) => `${type} ${id}`));
  return resourcesOf(before)
    .filter(existsInCloud)
    .map(({ urn, type, id, provider, protect }) => ({
      urn,
      provider: typeof provider === "string" ? provider : "",
      protect: protect === true,
      gone: !urns.has(urn) && !ids.has(`${type} ${id}`),
    }));
}
