// For the console's tests of many stacks: stacks of a test's own, and the work that a worker would do on a rollout.
import type { Page } from "playwright-core";
import { advanceRollout } from "../../service/rollouts/advance.js";
import type { Desk } from "./desk.js";

export async function deployStack(
  desk: Desk,
  id: string,
  request: object = {},
  ending?: Parameters<Desk["carryOut"]>[2],
) {
  const body = { operation: "up", program: "site", ...request };
  return desk.carryOut((await desk.ask("admin", `POST /v1/stacks/${id}/deployments`, body)).id, null, ending);
}

/** Deploys `shop/<team>-1` and so on, with the label `team`. Gives their IDs, and the selector of them alone. */
export async function deployTeam(desk: Desk, team: string, size: number, request: object = {}) {
  const stacks = Array.from({ length: size }, (_, index) => `shop/${team}-${index + 1}`);
  for (const id of stacks) await deployStack(desk, id, { labels: { team }, ...request });
  return { stacks, selector: `team=${team}` };
}

/** Carries out the members that a rollout starts, until it ends or has to wait. `failing` has the IDs of those that fail. */
export async function runRollout(
  desk: Desk,
  id: string,
  failing: string[] = [],
  ending?: Parameters<Desk["carryOut"]>[2],
) {
  for (;;) {
    while ((await advanceRollout(desk.service, id))?.sleepMs === 0);
    const { items } = await desk.ask("admin", `GET /v1/rollouts/${id}/stacks?status=running`);
    if (items.length === 0) return desk.ask("admin", `GET /v1/rollouts/${id}`);
    for (const { project, stack, deploymentId } of items) {
      const error = { code: "resource_failed", message: "no capacity", resources: [] } as never;
      await desk.carryOut(deploymentId, failing.includes(`${project}/${stack}`) ? error : null, ending);
    }
  }
}

/** Waits until the page is that of a rollout, other than `except`, and gives its ID. */
export async function rolloutOn(page: Page, except?: string) {
  await page.waitForURL(({ pathname }) => /^\/rollouts\/rol_/.test(pathname) && !pathname.endsWith(`/${except}`));
  return page.url().split("/").at(-1);
}
