// Serves the console, which the build puts in dist/console.
import fastifyStatic from "@fastify/static";
import { escape } from "es-toolkit";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { built } from "../programs/installation.js";

/**
 * Names and logs come from users and clouds. With this policy, one that was mistaken for markup could still load and
 * run nothing.
 */
const policy: string[] = [
  "default-src 'none'",
  ...["script", "style", "img", "font", "connect"].map((kind) => `${kind}-src 'self'`),
  "form-action 'self'",
  "base-uri 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

const pageHeaders = {
  "content-security-policy": policy.join("; "),
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  vary: "accept",
};

const folder = built("console");

export async function serveConsole(app: FastifyInstance): Promise<void> {
  // Each asset's name has the hash of its content.
  const caching = { immutable: true, maxAge: "1y" };
  await app.register(fastifyStatic, {
    root: join(folder, "assets"),
    prefix: "/assets/",
    preCompressed: true,
    ...caching,
  });
  app.get("/", { schema: { hide: true } }, (_request, reply) => sendConsole(reply));
}

/** The console has its own routes. Only a browser is given it, so a program with a wrong path still gets a 404. */
export function isForConsole(request: FastifyRequest): boolean {
  return request.method === "GET" && !/^\/(v1|api|assets|auth|docs)\//.test(request.url) && acceptsPage(request);
}

export function acceptsPage({ headers }: FastifyRequest): boolean {
  return (headers.accept ?? "").includes("text/html");
}

export function sendConsole(reply: FastifyReply): FastifyReply {
  return reply.headers(pageHeaders).sendFile("index.html", folder, { maxAge: 0, immutable: false });
}

/** The console finds the reason in its page, and shows it with the ways to go on. */
export async function sendFailedSignIn(reply: FastifyReply, reason: string): Promise<void> {
  const page = await readFile(join(folder, "index.html"), "utf8");
  const withReason = page.replace(
    "</head>",
    () => `<meta name="sign-in-failure" content="${escape(reason)}" /></head>`,
  );
  return reply
    .headers({ ...pageHeaders, "cache-control": "no-store" })
    .type("text/html; charset=utf-8")
    .send(withReason);
}
