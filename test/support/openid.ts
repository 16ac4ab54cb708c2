// A real OpenID provider on loopback, and as much of a browser as it takes to sign in there.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair } from "jose";
import Provider from "oidc-provider";

export const CLIENT = { id: "stackyard", secret: "test-client-secret" };

/** `accounts` has each login's claims, and may be changed later. The provider's own page takes any password. */
export async function startProvider(publicUrl: string, accounts: Record<string, object>, more: object = {}) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { privateKey } = await generateKeyPair("RS256", { extractable: true });
  const provider = new Provider(issuer, {
    clients: [{ client_id: CLIENT.id, client_secret: CLIENT.secret, redirect_uris: [`${publicUrl}/auth/callback`] }],
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: ["test-cookie-key"] },
    claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
    findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    ...more,
  });
  const answer = provider.callback();
  server.on("request", async (request, response) => {
    const url = new URL(request.url, issuer);
    if (!url.pathname.startsWith("/interaction/")) return answer(request, response);
    const accountId = url.searchParams.get("login");
    if (!accountId) {
      const form = '<title>Provider</title><form><input name="login" aria-label="Login"><button>Go on</button></form>';
      return response.writeHead(200, { "content-type": "text/html" }).end(form);
    }
    if (!accounts[accountId]) return provider.interactionFinished(request, response, { error: "access_denied" });
    const grant = new provider.Grant({ accountId, clientId: CLIENT.id });
    grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope);
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });
  return {
    issuer,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/** Follows redirects from `start`, and logs in on the way. It stops before the first address that `stopsAt` picks. */
export async function browse(start: string, login: string, stopsAt: (url: URL) => boolean = () => false) {
  const cookies = new Map<string, string>();
  let url = new URL(start);
  let setCookies: string[] = [];
  while (!stopsAt(url)) {
    if (url.pathname.startsWith("/interaction/")) url.searchParams.set("login", login);
    const cookie = [...cookies].map((pair) => pair.join("=")).join("; ");
    const response = await fetch(url, { redirect: "manual", headers: { cookie } });
    const text = await response.text();
    setCookies = [...setCookies, ...response.headers.getSetCookie()];
    for (const line of response.headers.getSetCookie())
      cookies.set(...(/^([^=]+)=([^;]*)/.exec(line).slice(1) as [string, string]));
    const location = response.headers.get("location");
    if (!location) return { url, status: response.status, text, cookies, setCookies };
    url = new URL(location, url);
  }
  return { url, cookies, setCookies };
}
