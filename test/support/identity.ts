// Small steps that the tests of identity share.
import { reviewDeployment } from "../../service/deployments/approvals.js";
import { beginDeployment } from "../../service/deployments/begin.js";
import type { Desk } from "./desk.js";

export const up = { operation: "up", program: "site" };

/** Makes a token, with its value in `token`. */
export function makeToken(desk: Desk, scopes: string[], more: object = {}, maker = "admin") {
  return desk.ask(maker, "POST /v1/tokens", { name: "made", scopes, ...more });
}

/** Newest first. */
export async function auditOf(desk: Desk, query: string) {
  return (await desk.ask("admin", `GET /v1/audit?${query}`)).items;
}

/** Queues an `up`, and takes it as far as its review. */
export async function untilReviewed(desk: Desk, token: string, path: string, request: object = {}) {
  const { id } = await desk.ask(token, `POST ${path}/deployments`, { operation: "up", ...request });
  await beginDeployment(desk.service, id, false);
  await desk.preview(id, []);
  await reviewDeployment(desk.service, id, false);
  return id as string;
}
