// Mocks of the token services of AWS, Google Cloud and Azure. Like the real ones, they know only the issuer's URL, and
// find its keys through the discovery document. The access token that each gives says whom it let in, and as what.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import Fastify from "fastify";
import { createRemoteJWKSet, jwtVerify } from "jose";
import { output } from "./process.js";

export const POOL_PROVIDER = "projects/123/locations/global/workloadIdentityPools/pool/providers/stackyard";

/** Azure's library insists on HTTPS, so `certificate` is the file that a run must trust. */
export async function startTokenServices(dir: string, issuer: () => string) {
  const [key, certificate] = [join(dir, "tls.key"), join(dir, "tls.crt")];
  await output("openssl", [
    ...["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-keyout", key, "-out", certificate],
    ...["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"],
  ]);
  const app = Fastify({
    https: { key: readFileSync(key), cert: readFileSync(certificate) },
    forceCloseConnections: true,
  });
  app.addContentTypeParser("application/x-www-form-urlencoded", { parseAs: "string" }, (_request, body, done) =>
    done(null, Object.fromEntries(new URLSearchParams(body as string))),
  );

  const accepted = [];
  async function verify(token: string, audience: string) {
    const discovery = await (await fetch(`${issuer()}/.well-known/openid-configuration`)).json();
    const options = {
      issuer: discovery.issuer,
      audience,
      algorithms: ["RS256"],
      requiredClaims: ["exp", "iat", "sub"],
    };
    const { payload } = await jwtVerify(token, createRemoteJWKSet(new URL(discovery.jwks_uri)), options);
    accepted.push(payload);
    return payload.sub;
  }
  const roles: string[] = [];
  const letIn = (subject: string, role: string) => (roles.push(role), `${subject} as ${role}`);
  const inAnHour = () => new Date(Date.now() + 3_600_000).toISOString();

  app.post("/aws/", async ({ body: { WebIdentityToken, RoleArn } }, reply) => {
    const session = letIn(await verify(WebIdentityToken, "sts.amazonaws.com"), RoleArn.split("/")[1]);
    const keys = "<AccessKeyId>id</AccessKeyId><SecretAccessKey>key</SecretAccessKey>";
    const credentials = `<Credentials>${keys}<SessionToken>${session}</SessionToken><Expiration>${inAnHour()}</Expiration></Credentials>`;
    const result = `<AssumeRoleWithWebIdentityResult>${credentials}</AssumeRoleWithWebIdentityResult>`;
    return reply
      .type("text/xml")
      .send(`<AssumeRoleWithWebIdentityResponse>${result}</AssumeRoleWithWebIdentityResponse>`);
  });

  app.post("/v1/token", async ({ body }) => ({
    access_token: await verify(body.subject_token, `//iam.googleapis.com/${POOL_PROVIDER}`),
    token_type: "Bearer",
    expires_in: 3600,
  }));
  app.post("/v1/projects/-/serviceAccounts/:call", ({ params, headers }) => ({
    accessToken: letIn(headers.authorization.slice("Bearer ".length), params.call.split("@")[0]),
    expireTime: inAnHour(),
  }));

  app.get("/:tenant/v2.0/.well-known/openid-configuration", ({ params: { tenant } }) => ({
    issuer: `${url}/${tenant}/v2.0`,
    authorization_endpoint: `${url}/${tenant}/oauth2/v2.0/authorize`,
    token_endpoint: `${url}/${tenant}/oauth2/v2.0/token`,
    jwks_uri: `${url}/keys`,
  }));
  app.post("/:tenant/oauth2/v2.0/token", async ({ body }) => ({
    access_token: letIn(await verify(body.client_assertion, "api://AzureADTokenExchange"), body.client_id),
    token_type: "Bearer",
    expires_in: 3600,
  }));

  let runIsWaiting: () => void;
  const waiting = new Promise<void>((resolve) => (runIsWaiting = resolve));
  app.get("/waiting", () => (runIsWaiting(), ""));

  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  return { url, certificate, accepted, roles, waiting, close: () => app.close() };
}
