import type { UseQueryResult } from "@tanstack/react-query";
import type { NewToken, Page, Person, Removal, Token, TokenRequest, TokenWork, Work } from "stackyard/client";
import { useChange, type Change, type Keyed } from "./change.js";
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

export function useCreateToken(): Change<Keyed<TokenRequest>, NewToken> {
  return useChange(({ request, ...once }) => client.createToken(request, once), [["people"], ["tokens"]]);
}

export function useRevokeToken(id: string): Change<Removal> {
  return useChange((removal) => client.revokeToken(id, removal), [["people"], ["tokens"]]);
}

export function useRemovePerson(id: string): Change<Removal> {
  return useChange((removal) => client.removePerson(id, removal), [["people"], ["tokens"]]);
}
