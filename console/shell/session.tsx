// Signing in. When a session ends, the page stays as it is under a dialog, so nothing that was typed is lost.
import { useEffect, type ReactNode } from "react";
import { useLocation } from "wouter";
import { withParams } from "../data/address.js";
import { useHasSession } from "../data/live.js";
import { MeContext } from "../data/rights.js";
import { resumeSession, useCaller, useSignInMethods, useSignInWithToken } from "../data/session.js";
import { TextField } from "../form/fields.js";
import { Form, Submit, textOf } from "../form/form.js";
import { Dialog } from "../ui/dialog.js";
import { Logo } from "../ui/icons.js";
import { Loaded } from "../ui/states.js";
import { Note } from "../ui/status.js";

/** Where a sign-in ends that was begun in another tab's dialog. */
const SIGNED_IN_PATH = "/signed-in";

/** The server puts it into the page with which it answers a sign-in that has failed. */
const signInFailure = document.querySelector<HTMLMetaElement>("meta[name=sign-in-failure]")?.content;

/** Shows its children to somebody who is signed in, and the way to sign in to anybody else. */
export function SignedIn({ children }: { children: ReactNode }): ReactNode {
  return signInFailure === undefined ? <Session>{children}</Session> : <FailedSignIn reason={signInFailure} />;
}

function Session({ children }: { children: ReactNode }): ReactNode {
  const me = useCaller();
  const hasSession = useHasSession();
  const [path] = useLocation();
  if (!me.data) return <Welcome>{hasSession ? <Loaded query={me}>{() => null}</Loaded> : <SignIn />}</Welcome>;
  if (path === SIGNED_IN_PATH) {
    return (
      <Welcome>
        <Note tone="good" title={`You are signed in as ${me.data.name}`}>
          <p>Close this tab. Your page is waiting in the other one.</p>
        </Note>
        <a href="/">Go to the home page instead</a>
      </Welcome>
    );
  }
  return (
    <MeContext value={me.data}>
      {children}
      {!hasSession && (
        <Dialog title="Your session has ended">
          <p>Sign in as {me.data.name} again to go on. What you have typed waits here.</p>
          <SignIn keepsPage />
        </Dialog>
      )}
    </MeContext>
  );
}

function Welcome({ children }: { children: ReactNode }): ReactNode {
  return (
    <main className="welcome">
      <div className="card padded">
        <h1 className="brand">
          <Logo /> Stackyard
        </h1>
        {children}
      </div>
    </main>
  );
}

function FailedSignIn({ reason }: { reason: string }): ReactNode {
  const methods = useSignInMethods().data;
  return (
    <Welcome>
      <Note tone="bad" title="You could not be signed in">
        <p className="message">{reason}</p>
      </Note>
      <p>If you should have access, show this to an administrator.</p>
      {methods?.provider && (
        <a className="button primary" href={withParams(`${methods.publicUrl}/auth/login`, { prompt: "login" })}>
          Try again, or use another account
        </a>
      )}
      <a className="button" href="/">
        Use a token
      </a>
    </Welcome>
  );
}

/** With `keepsPage`, the provider opens in another tab, and this tab resumes when it gets the focus again. */
function SignIn({ keepsPage }: { keepsPage?: boolean }): ReactNode {
  const methods = useSignInMethods().data;
  const signIn = useSignInWithToken();

  useEffect(() => {
    const check = (): void => void resumeSession().catch(() => undefined);
    if (keepsPage) addEventListener("focus", check);
    return () => removeEventListener("focus", check);
  }, [keepsPage]);

  const next = keepsPage ? SIGNED_IN_PATH : location.pathname + location.search + location.hash;
  return (
    <>
      {methods?.provider && (
        <a
          className="button primary"
          href={withParams(`${methods.publicUrl}/auth/login`, { next })}
          target={keepsPage ? "_blank" : undefined}
        >
          {keepsPage ? "Sign in, in a new tab" : "Sign in"}
        </a>
      )}
      <Form onSubmit={(data) => signIn.mutateAsync(textOf(data, "token") ?? "")}>
        <TextField
          name="token"
          label={methods?.provider ? "Or use a token" : "Token"}
          type="password"
          required
          hint={!methods?.provider && "On your own machine, open the link that Stackyard printed when it started."}
        />
        <Submit look={methods?.provider ? undefined : "primary"}>Sign in with the token</Submit>
      </Form>
    </>
  );
}
