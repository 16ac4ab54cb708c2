// Who is signed in. Whatever the browser holds belongs to one caller, and the next starts from nothing.
import { onlineManager, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { Stackyard, type Me, type SignInMethods } from "stackyard/client";
import { keepOnlyFor } from "../form/tab-storage.js";
import { useChange, type Change } from "./change.js";
import { client, SLOW_MS, useLive } from "./live.js";

let shownCaller: string | undefined;

export function useCaller(): UseQueryResult<Me> {
  return useLive(["me"], readMe, { every: SLOW_MS });
}

export function useSignInMethods(): UseQueryResult<SignInMethods> {
  return useQuery({ queryKey: ["constant", "sign-in"], queryFn: () => client.signInMethods(), networkMode: "always" });
}

export function useSignInWithToken(): Change<string> {
  return useChange((token) => startSession(token).then(resumeSession), []);
}

export function useSignOut(): Change {
  return useChange(async () => {
    await client.signOut();
    keepOnlyFor("nobody");
    document.body.hidden = true;
    location.assign("/");
  }, []);
}

/** Lets the page read its data again. It throws if there is still no session. */
export async function resumeSession(): Promise<void> {
  await requireSameCaller(await client.me());
  onlineManager.setOnline(true);
}

/** The browser's Back button can bring a page back from memory as it was, with the data of whoever saw it then. */
export function reloadRestoredPages(): void {
  addEventListener("pageshow", ({ persisted }) => persisted && startAfresh());
}

function startSession(token: string): Promise<unknown> {
  return new Stackyard({ url: client.url, token }).startBrowserSession();
}

/** `stackyard dev` prints a link with a session in its fragment. This trades it for a cookie, and clears the address. */
async function readMe(): Promise<Me> {
  const fromLink = new URLSearchParams(location.hash.slice(1)).get("session");
  if (fromLink) {
    history.replaceState(null, "", location.pathname + location.search);
    // If the link is too old, the browser may still have a session.
    await startSession(fromLink).catch(() => undefined);
  }
  return requireSameCaller(await client.me());
}

/** If somebody else has signed in, this drops what the earlier caller saw and typed, and never resolves. */
function requireSameCaller(me: Me): Promise<Me> {
  // A person has a new session at each sign-in, and two tokens may have one name.
  const caller = JSON.stringify([me.kind, me.name, me.owner, me.kind === "person" ? null : me.tokenId]);
  keepOnlyFor(caller);
  shownCaller ??= caller;
  if (shownCaller === caller) return Promise.resolve(me);
  history.replaceState(null, "");
  startAfresh();
  return new Promise(() => undefined);
}

function startAfresh(): void {
  document.body.hidden = true;
  location.reload();
}
