// Signing in and out, for a person and for a CI job.
import { retry } from "es-toolkit/function/retry";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { calculatePKCECodeChallenge, randomPKCECodeVerifier, randomState } from "openid-client";
import { Stackyard } from "../../client/sdk/client.js";
import { ApiError } from "../../client/sdk/errors.js";
import { apiUrlOf, connect } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import { findLogin, forgetLogin, saveLogin } from "../logins.js";
import { usageError } from "../request.js";
import { meLines } from "../view/identity.js";
import { note, printResult, say } from "../view/text.js";

const SIGN_IN_MS = 15 * 60_000;
const GITHUB_TIMEOUT_MS = 30_000;
/** GitHub's token service has passing failures, which its own toolkit retries too. */
const GITHUB_RETRIES = { retries: 4, delay: (attempts: number): number => 500 * 2 ** attempts };

function anonymousClient(url: string | undefined): Stackyard {
  if (url === undefined) throw usageError("Give the API's URL, or set STACKYARD_URL.");
  return new Stackyard({ url, token: "" });
}

/** The provider sends the browser back to the API, which redirects it to a port that this command listens on. */
export async function login(url: string | undefined, flags: ApiFlags & { browser: boolean }): Promise<void> {
  const client = anonymousClient(url ?? apiUrlOf(flags) ?? findLogin()?.url);
  const { provider, publicUrl } = await client.signInMethods();
  if (!provider)
    throw usageError(`Signing in with a provider is not set up at ${client.url}. Set STACKYARD_TOKEN to a token.`);

  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const state = `cli.${(server.address() as AddressInfo).port}.${randomState()}`;
  const verifier = randomPKCECodeVerifier();
  const start = new URL("/auth/login", publicUrl ?? client.url);
  start.search = new URLSearchParams({ state, challenge: await calculatePKCECodeChallenge(verifier) }).toString();

  note(`Sign in at\n\n  ${start.href}\n`);
  note("If your browser is on another machine, it ends on a page that does not load. Paste that page's address here.");
  if (flags.browser) openBrowser(start);
  const session = await client.startSession({ query: await receiveAnswer(server, state), state, verifier });
  saveLogin({ url: client.url, token: session.token });

  const me = await new Stackyard({ url: client.url, token: session.token }).me();
  printResult(flags, me, meLines(client.url, me));
  if (process.env.STACKYARD_TOKEN) note("STACKYARD_TOKEN is set, and commands use it in place of this session.");
}

function openBrowser(url: URL): void {
  if (!url.protocol.startsWith("http")) return;
  const command = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open");
  // The address has been printed, so a machine without a browser is no failure.
  spawn(command, [url.href], { stdio: "ignore", detached: true })
    .on("error", () => undefined)
    .unref();
}

/** The query of the provider's answer, from the browser or as it was pasted. */
async function receiveAnswer(server: Server, state: string): Promise<string> {
  const pasted = createInterface({ input: process.stdin });
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise<string>((resolve, reject) => {
      const take = (address: string): boolean => {
        const url = URL.parse(address.trim(), "http://127.0.0.1");
        const isOurs = url?.searchParams.get("state") === state;
        if (url && isOurs) resolve(url.search);
        return isOurs;
      };
      server.on("request", (request, response) => {
        const isOurs = take(request.url ?? "");
        response.writeHead(isOurs ? 200 : 404, { "content-type": "text/plain", connection: "close" });
        response.end(isOurs ? "You can close this page, and go back to the terminal.\n" : "");
      });
      pasted.on("line", (line) => {
        if (line.trim() && !take(line)) note("That is not the address that this sign-in ends on.");
      });
      timer = setTimeout(() => reject(usageError("Nobody signed in within 15 minutes.")), SIGN_IN_MS);
    });
  } finally {
    clearTimeout(timer);
    pasted.close();
    process.stdin.destroy();
    server.close();
    // A browser may have opened a spare connection, which would keep the command from ending.
    setImmediate(() => server.closeAllConnections());
  }
}

export async function logout(flags: ApiFlags): Promise<void> {
  const saved = findLogin(apiUrlOf(flags));
  if (!saved) throw usageError("You are not signed in.");
  await new Stackyard(saved).signOut().catch((error: unknown) => {
    const hasEnded = error instanceof ApiError && error.code === "unauthorized";
    if (!hasEnded) throw error;
  });
  forgetLogin(saved.url);
  say(`Signed out of ${saved.url}.`);
}

export async function whoami(flags: ApiFlags): Promise<void> {
  const client = connect(flags);
  const me = await client.me();
  printResult(flags, me, meLines(client.url, me));
}

export async function ciToken(flags: ApiFlags & { audience?: string }): Promise<void> {
  const client = anonymousClient(apiUrlOf(flags));
  const idToken = process.env.STACKYARD_ID_TOKEN || (await askGitHub(flags.audience ?? client.url));
  const made = await client.tradeCiToken(idToken);
  printResult(flags, made, made.token);
}

async function askGitHub(audience: string): Promise<string> {
  const { ACTIONS_ID_TOKEN_REQUEST_URL: address, ACTIONS_ID_TOKEN_REQUEST_TOKEN: bearer } = process.env;
  if (!address || !bearer) {
    throw usageError(
      "This job has no OIDC token. On GitHub, give it `permissions: id-token: write`. " +
        "Elsewhere, put the token in STACKYARD_ID_TOKEN.",
    );
  }
  const url = new URL(address);
  url.searchParams.set("audience", audience);
  const refusal = ({ status }: Response): Error =>
    usageError(`GitHub answered ${status} when it was asked for the job's token.`);
  const response = await retry(async () => {
    const headers = { authorization: `Bearer ${bearer}` };
    const answer = await fetch(url, { headers, signal: AbortSignal.timeout(GITHUB_TIMEOUT_MS) });
    if (answer.status >= 500 || answer.status === 429) throw refusal(answer);
    return answer;
  }, GITHUB_RETRIES);
  if (!response.ok) throw refusal(response);
  return ((await response.json()) as { value: string }).value;
}
