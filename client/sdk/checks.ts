import type { CheckRequest, Measurement } from "../../model/checks/measurement.js";
import type { Page } from "../../model/deployments/deployment.js";
import { pauseOrGiveUp } from "./follow.js";
import { pause, type Http } from "./http.js";
import { deploymentPath } from "./paths.js";

const POLL_MS = 500;

/** Waits until each check that was asked for has a result, and gives the results in the checks' order. */
export async function waitForChecks(http: Http, request: CheckRequest, signal?: AbortSignal): Promise<Measurement[]> {
  const call = { query: { trigger: "request", after: request.after, limit: 500 }, signal };
  let lastHeardAt = Date.now();
  while (true) {
    try {
      const path = `${deploymentPath(request.deploymentId)}/measurements`;
      const { items } = await http.json<Page<Measurement>>("GET", path, call);
      const results = request.checks.flatMap((name) => items.findLast(({ check }) => check === name) ?? []);
      if (results.length === request.checks.length) return results;
      lastHeardAt = Date.now();
      await pause(POLL_MS, signal);
    } catch (error) {
      await pauseOrGiveUp(http, error, lastHeardAt, signal);
    }
  }
}
