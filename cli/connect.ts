import { existsSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Stackyard } from "../client/sdk/client.js";
import type { Deployment, Page } from "../model/deployments/deployment.js";
import { StackyardError } from "../model/errors.js";
import { parseStackId } from "../model/names.js";
import { findDev, localDataDir } from "../server/dev/address.js";
import type { ApiFlags } from "./declare/command.js";
import { findLogin } from "./logins.js";

/** One fewer than the SDK's default, since a person is waiting. */
const retries = 2;

/** The page size for commands that read a whole list. */
export const largestPage = 500;

type ReadPage<Answer> = (paging: { cursor?: string; limit: number }) => Promise<Answer>;

/** Reads pages until it has `count` items or the list ends. It returns them as one page. */
export async function readUpTo<Answer extends Page<unknown>>(count: number, read: ReadPage<Answer>): Promise<Answer> {
  const found = await read({ limit: Math.min(count, largestPage) });
  while (found.next !== null && found.items.length < count) {
    const page = await read({ cursor: found.next, limit: Math.min(count - found.items.length, largestPage) });
    found.items.push(...page.items);
    found.next = page.next;
  }
  return found;
}

export async function readAll<Item>(read: ReadPage<Page<Item>>): Promise<Item[]> {
  return (await readUpTo(Infinity, read)).items;
}

/**
 * The client for the API that the flags or the environment name. Failing that, it is for a running `stackyard dev`, or
 * else for the last sign-in.
 */
export function connect(flags: ApiFlags): Stackyard {
  keepFetchFromDelayingExit();
  const url = apiUrlOf(flags);
  const token = process.env.STACKYARD_TOKEN || undefined;
  if (url && token) return new Stackyard({ url, token, retries });

  // Given a URL, this finds only the dev server at that URL, so its token is never sent anywhere else.
  const dev = findDev(url);
  if (dev && (!token || token === dev.token)) return new Stackyard({ url: url ?? dev.url, token: dev.token, retries });
  // A token that is not the dev server's is meant for the API at the default URL.
  if (token) return new Stackyard({ url, token, retries });

  // In the folder of a dev server that has stopped, a command must not go to production instead.
  const login = url === undefined && existsSync(localDataDir()) ? undefined : findLogin(url);
  if (login) return new Stackyard({ ...login, retries });

  const advice = url
    ? "Run `stackyard login`, or set STACKYARD_TOKEN."
    : "Start `stackyard dev`, or set STACKYARD_URL and STACKYARD_TOKEN, or run `stackyard login URL`.";
  throw new StackyardError("unauthorized", `There is no token for ${url ?? "a Stackyard API"}. ${advice}`);
}

export function apiUrlOf(flags: ApiFlags): string | undefined {
  return flags.url ?? (process.env.STACKYARD_URL || undefined);
}

/**
 * Node's fetch parses HTTP in WebAssembly. V8 starts to optimise that code at the first response, and the process
 * cannot end until it has finished, which doubles the time of a short command. This puts the optimising off.
 */
function keepFetchFromDelayingExit(): void {
  // This loads fetch's code. It must come first, since Node's cache of compiled code is not used once a flag changes.
  new Headers();
  setFlagsFromString("--wasm-tiering-budget=2000000000");
}

/** Commands take a deployment's ID or a stack's, which is `<project>/<stack>`. */
export function isStackId(reference: string): boolean {
  return reference.includes("/");
}

/** The deployment with this ID. For a stack's ID, its deployment that has started, or else its latest. */
export async function findDeployment(client: Stackyard, reference: string): Promise<Deployment> {
  if (!isStackId(reference)) return client.deployment(reference);
  const anyStatus = undefined;
  for (const status of ["running", "awaiting_approval", anyStatus] as const) {
    const { items } = await client.deployments({ ...parseStackId(reference), status, limit: 1 });
    if (items[0]) return client.deployment(items[0].id);
  }
  throw new StackyardError("not_found", `${reference} has had no deployment.`);
}
