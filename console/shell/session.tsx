// Signing in. When a session ends, the page stays as it is under a dialog, so nothing that was typed is lost.
import { onlineManager, useQuery } from "@tanstack/react-query";
import { useEffect, type ReactNode } from "react";
import { Stackyard, type Me } from "stackyard/client";
import { withParams } from "../data/address.js";
import { client, SLOW_MS, useLive, useHasSession } from "../data/live.js";
import { MeContext } from "../data/rights.js";
import { TextField } from "../form/fields.js";
import { Form, Submit, textOf } from "../form/form.js";
import { keepOnlyFor } from "../form/tab-storage.js";
import { Dialog } from "../ui/dialog.js";
import { Logo } from "../ui/icons.js";
import { Loaded } from "../ui/states.js";

function startSession(token: string): Promise<unknown> {
  return new Stackyard({ url: client.url, token }).startBrowserSession();
}

/**
 * `stackyard dev` prints a link with a session in its fragment. This trades it for a cookie, and clears the address.
 */
async function readMe(): Promise<Me> {
  const fromLink = new URLSearchParams(location.hash.slice(1)).get("session");
  if (fromLink) {
    history.replaceState(null, "", location.pathname + location.search);
    // If the link is too old, the browser may still have a session.
    await startSession(fromLink).catch(() => undefined);
  }
  return requireSameCaller(await client.me());
}

let caller: string | undefined;

/** Reloads the page if somebody else has signed in, so that they see nothing of the earlier caller's data. */
function requireSameCaller(me: Me): Promise<Me> {
  // A person has a new session at each sign-in, and two tokens may have one name.
  const id = JSON.stringify([me.kind, me.name, me.owner, me.kind === "person" ? null : me.tokenId]);
  caller ??= id;
  keepOnlyFor(id);
  if (caller === id) return Promise.resolve(me);
  document.body.hidden = true;
  history.replaceState(null, "");
  location.reload();
  return new Promise(() => undefined);
}

async function resume(): Promise<void> {
  await requireSameCaller(await client.me());
  onlineManager.setOnline(true);
}

export function SignedIn({ children }: { children: ReactNode }): ReactNode {
  const me = useLive(["me"], readMe, { every: SLOW_MS });
  const hasSession = useHasSession();
  if (me.data) {
    return (
      <MeContext value={me.data}>
        {children}
        {!hasSession && (
          <Dialog title="Your session has ended">
            <p>Sign in again to go on. What you have typed is still there.</p>
            <SignIn keepsPage />
          </Dialog>
        )}
      </MeContext>
    );
  }
  return (
    <main className="welcome">
      <div className="card padded">
        <h1 className="brand">
          <Logo /> Stackyard
        </h1>
        {hasSession ? <Loaded query={me}>{() => null}</Loaded> : <SignIn />}
      </div>
    </main>
  );
}

/** With `keepsPage`, the provider opens in another tab, and this tab resumes when it gets the focus again. */
function SignIn({ keepsPage }: { keepsPage?: boolean }): ReactNode {
  const { data: methods } = useQuery({
    queryKey: ["sign-in"],
    queryFn: () => client.signInMethods(),
    networkMode: "always",
  });

  useEffect(() => {
    const check = (): void => void resume().catch(() => undefined);
    if (keepsPage) addEventListener("focus", check);
    return () => removeEventListener("focus", check);
  }, [keepsPage]);

  const next = keepsPage ? "/" : location.pathname + location.search + location.hash;
  return (
    <>
      {methods?.provider && (
        <a
          className="button primary"
          href={withParams(`${methods.publicUrl}/auth/login`, { next })}
          target={keepsPage ? "_blank" : undefined}
        >
          Sign in
        </a>
      )}
      <Form onSubmit={(data) => startSession(textOf(data, "token") ?? "").then(resume)}>
        <TextField
          name="token"
          label={methods?.provider ? "Or use a token" : "Token"}
          type="password"
          required
          hint="stackyard dev prints a link that signs you in."
        />
        <Submit look={methods?.provider ? undefined : "primary"}>Sign in with the token</Submit>
      </Form>
    </>
  );
}
