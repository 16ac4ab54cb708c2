// What the form that deploys a stack reads and sends.
import type { UseQueryResult } from "@tanstack/react-query";
import type { Page, ProfileInfo } from "stackyard/client";
import { client, SLOW_MS, useLive } from "./live.js";

/** The credential profiles that the caller may use. */
export function useProfiles(): UseQueryResult<Page<ProfileInfo>> {
  return useLive(["profiles"], () => client.profiles(), { every: false });
}

/** Whether a stack of this program gets the latest version when its deployment names none. */
export function useFollowsLatest(program: string, enabled: boolean): UseQueryResult<boolean> {
  async function read(): Promise<boolean> {
    const { items } = await client.sources();
    return items.some(({ follow, programs }) => follow && programs.some(({ name }) => name === program));
  }
  return useLive(["sources", "follows", program], read, { every: SLOW_MS, enabled });
}
