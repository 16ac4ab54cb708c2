// Programs, their versions, the sources that they come from, and the profiles that they run with.
import type { UseQueryResult } from "@tanstack/react-query";
import {
  all,
  type Page,
  type ProfileInfo,
  type ProgramInfo,
  type SourceStatus,
  type SyncResult,
  type Version,
} from "stackyard/client";
import { useChange, type Change } from "./change.js";
import type { Key } from "./keys.js";
import { client, SLOW_MS, useLive, type LiveOptions } from "./live.js";

/** Every program, with the user's own before the catalogue's. */
export function usePrograms(): UseQueryResult<ProgramInfo[]> {
  const read = async (): Promise<ProgramInfo[]> => {
    const programs = await all((cursor) => client.programs({ cursor, limit: 500 }));
    return programs.toSorted((a, b) => Number(a.kind === "catalogue") - Number(b.kind === "catalogue"));
  };
  return useLive(["programs"], read, { every: SLOW_MS });
}

/** Describes the program's current version, unless another is named. */
export function useProgram(
  name: string,
  version?: string,
  options?: LiveOptions<ProgramInfo>,
): UseQueryResult<ProgramInfo> {
  return useLive(["program", name, { version }], () => client.program(name, { version }), { every: false, ...options });
}

export function useVersions(
  program: string,
  cursor?: string,
  options?: LiveOptions<Page<Version>>,
): UseQueryResult<Page<Version>> {
  const read = (): Promise<Page<Version>> => client.versions(program, { cursor });
  return useLive(["program", program, "versions", cursor], read, { every: SLOW_MS, ...options });
}

export function useVersion(program: string, id: string, options?: LiveOptions<Version>): UseQueryResult<Version> {
  return useLive(["program", program, "version", id], () => client.version(program, id), { every: false, ...options });
}

function changedWith({ program }: Version): Key[] {
  return [["program", program], ["programs"], ["overview"]];
}

export function usePromote({ program, id }: Version): Change<void, Version> {
  return useChange(() => client.promote(program, id), changedWith);
}

export function useBlock({ program, id }: Version): Change<string, Version> {
  return useChange((reason) => client.block(program, id, reason), changedWith);
}

export function useUnblock({ program, id }: Version): Change<void, Version> {
  return useChange(() => client.unblock(program, id), changedWith);
}

/** The credential profiles that the caller may use. */
export function useProfiles(): UseQueryResult<Page<ProfileInfo>> {
  return useLive(["profiles"], () => client.profiles(), { every: false });
}

export function useSources(options?: LiveOptions<Page<SourceStatus>>): UseQueryResult<Page<SourceStatus>> {
  return useLive(["sources"], () => client.sources(), { every: SLOW_MS, ...options });
}

export function useSync(name: string): Change<void, SyncResult> {
  return useChange(() => client.sync(name), [["sources"], ["programs"], ["program"]]);
}
