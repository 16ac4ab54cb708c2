// Finds the backend that has a stack's state.
import { StackyardError } from "../../model/errors.js";
import { backendIdentity, SELF_MANAGED_ORGANIZATION, STORE_BACKEND } from "../../model/state/backend.js";
import { findHead } from "../../store/state-heads.js";
import type { StackRow } from "../../store/tables.js";
import type { EngineHost } from "./context.js";

export interface Backend {
  /** The URL may hold credentials. */
  url: string;
  organization: string;
}

export const storeBackend: Backend = { url: STORE_BACKEND, organization: SELF_MANAGED_ORGANIZATION };

export function findBackend({ backends }: EngineHost, identity: string | null | undefined): Backend | undefined {
  return backends.find(({ url }) => backendIdentity(url) === identity);
}

/** Throws for a deployed stack whose backend this worker cannot reach. */
export async function backendOf(host: EngineHost, stack: StackRow): Promise<Backend> {
  if (stack.program === null) return backendOfNewStack(host, stack);
  const recorded = findBackend(host, stack.backend);
  if (recorded?.organization === stack.organization) return recorded;

  const { url, organization } = recorded ?? host.backends[0];
  const sentences = [
    `The state of ${stack.id} is in ${stack.backend} (${stack.organization}),`,
    `and this worker is set to ${backendIdentity(url)} (${organization}).`,
    "Deploying there would make every resource again. `state.otherBackends` lets a worker reach more than one.",
  ];
  throw new StackyardError("backend_mismatch", sentences.join(" "));
}

/** A stack may have a state before its first deployment: if it was released earlier, or its state was moved in. */
async function backendOfNewStack(host: EngineHost, stack: StackRow): Promise<Backend> {
  const head = await findHead(host.store.db, stack.id);
  if (head?.resources) return storeBackend;
  return findBackend(host, stack.moves?.home) ?? host.backends[0];
}
