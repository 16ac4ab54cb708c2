// A stack's settings, and its secrets.
import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import type { JsonObject, Stack, StackPatch } from "stackyard/client";
import { idOf } from "./address.js";
import { useChange, type Change } from "./change.js";
import type { Key } from "./keys.js";
import { client, liveQuery } from "./live.js";

export function useConfigure(id: string): Change<StackPatch & { ifSettings: JsonObject }, Stack> {
  return useChange((patch) => client.configure(id, patch), [["stack", id], ["stacks"]]);
}

/** Gives a function that reads the stack as it is at this moment. */
export function useReadStackNow(id: string): () => Promise<Stack> {
  const { mutateAsync } = useChange(() => client.stack(id), [["stack", id]]);
  return mutateAsync;
}

export interface Secrets {
  values: Stack;
  outputs: JsonObject;
}

const readers: { [Part in keyof Secrets]: (id: string) => Promise<Secrets[Part]> } = {
  values: (id) => client.stack(id, { showSecrets: true }),
  outputs: (id) => client.outputs(id, { showSecrets: true }),
};

/**
 * Each read is audited, so it is not polled. It is read again when a deployment may have changed it, and is dropped from
 * memory as soon as it is not `wanted`.
 */
export function useSecrets<Part extends keyof Secrets>(
  stack: Stack,
  part: Part,
  wanted: boolean,
): UseQueryResult<Secrets[Part]> {
  const id = idOf(stack);
  // The masks look the same before and after a change, so any deployment that starts or ends counts as one.
  const key: Key = ["secrets", id, part, wanted && [stack.revision, stack.lastUpdate, stack.lastDeployment]];
  return useQuery({ ...liveQuery(key, () => readers[part](id), { every: false, enabled: wanted }), gcTime: 0 });
}
