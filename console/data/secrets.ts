// A stack's secret values and outputs.
import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import type { JsonObject, Stack } from "stackyard/client";
import { idOf } from "./address.js";
import type { Key } from "./keys.js";
import { client, liveQuery } from "./live.js";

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
