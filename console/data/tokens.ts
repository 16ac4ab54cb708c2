import type { UseQueryResult } from "@tanstack/react-query";
import type { Page, Person, Token, TokenWork, Work } from "stackyard/client";
import { refreshAfter } from "./change.js";
import { client, useLive } from "./live.js";

export function useTokens(filter: Parameters<typeof client.tokens>[0]): UseQueryResult<Page<Token>> {
  return useLive(["tokens", filter], () => client.tokens(filter));
}

/** What revoking the token would stop. */
export function useTokenWork(id: string): UseQueryResult<TokenWork> {
  return useLive(["tokens", id, "work"], () => client.tokenWork(id));
}

export function usePeople(cursor?: string): UseQueryResult<Page<Person>> {
  return useLive(["people", { cursor }], () => client.people({ cursor }));
}

/** What removing the person would stop. */
export function usePersonWork(id: string): UseQueryResult<Page<Work>> {
  return useLive(["people", id, "work"], () => client.personWork(id));
}

/** For a request that makes or revokes a token, or removes a person. */
export function changeAccess<Result>(sending: Promise<Result>): Promise<Result> {
  return refreshAfter(sending, [["people"], ["tokens"]]);
}
