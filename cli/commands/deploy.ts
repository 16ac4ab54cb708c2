import { parseStackId } from "../../model/names.js";
import type { DeploymentRequest } from "../../model/request.js";
import { connect, type ApiFlags } from "../connect.js";
import { readChange, type ChangeFlags } from "../request.js";
import { follow, type FollowFlags } from "../view/follow.js";
import { confirm } from "../view/text.js";

interface DeployFlags extends ApiFlags, ChangeFlags, FollowFlags {
  target?: string[];
  message?: string;
  timeout?: number;
  idempotencyKey?: string;
  refresh?: "true" | "false" | "combined" | false;
  requireApproval?: boolean;
  allowDeletes?: boolean;
  rollbackOnFailure?: boolean;
  health?: boolean;
  healthTimeout?: number;
  yes?: boolean;
}

export async function deploy(
  operation: DeploymentRequest["operation"],
  stack: string,
  flags: DeployFlags,
): Promise<number> {
  parseStackId(stack);
  const client = connect(flags);
  const { message, requireApproval, allowDeletes, rollbackOnFailure, refresh, healthTimeout, idempotencyKey } = flags;
  const request: DeploymentRequest = {
    ...{ operation, message, requireApproval, allowDeletes, rollbackOnFailure },
    ...(await readChange(client, stack, flags)),
    targets: flags.target,
    timeoutSeconds: flags.timeout,
    refresh: refresh === undefined || refresh === "combined" ? refresh : refresh === "true",
    health:
      flags.health === false ? false : healthTimeout === undefined ? undefined : { timeoutSeconds: healthTimeout },
  };
  if (operation === "destroy")
    await confirm(`Delete ${flags.target ? "the targeted resources of" : "every resource of"} ${stack}?`, flags);
  return follow(client, await client.deploy(stack, request, { idempotencyKey }), flags);
}
