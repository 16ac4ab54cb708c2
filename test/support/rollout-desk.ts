// Takes a rollout along on a desk, where the test stands in for its workflow.
import type { Failure } from "../../model/deployments/deployment.js";
import { advanceRollout } from "../../service/rollouts/advance.js";
import type { Desk } from "./desk.js";

export function driverOf(desk: Desk, id: string) {
  const members = async () => (await desk.ask("admin", `GET /v1/rollouts/${id}/stacks`)).items;
  const running = async () => (await members()).filter(({ status }) => status === "running");

  /** Advances it until it has to wait, and gives for how long it would sleep. */
  async function advance() {
    let wait = await advanceRollout(desk.service, id);
    while (wait?.sleepMs === 0) wait = await advanceRollout(desk.service, id);
    return wait?.sleepMs;
  }

  return {
    id,
    members,
    advance,
    read: () => desk.ask("admin", `GET /v1/rollouts/${id}`),
    running: async (): Promise<string[]> => (await running()).map(({ stack }) => stack),
    /** Ends the deployment of a running member, and advances the rollout. */
    async end(stack: string, error: Failure | null = null, ending: object = {}) {
      const member = (await running()).find((other) => other.stack === stack);
      await desk.carryOut(member.deploymentId, error, ending);
      return advance();
    },
  };
}
