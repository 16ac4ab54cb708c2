// Decides which version a request for a deployment runs.
import { traitsOf, type Operation } from "../../model/deployments/operations.js";
import type { Change } from "../../model/deployments/request.js";
import { orRefusal, StackyardError } from "../../model/errors.js";
import type { Spec } from "../../model/stacks/spec.js";
import type { VersionChoice } from "../../model/versions/versions.js";
import { haveSameSource, readBlock } from "../../store/versions.js";
import type { Service } from "../service.js";
import { requireOffered } from "./known-programs.js";
import { refreshProgram } from "./latest.js";
import { noProgramError } from "./open.js";
import { resolveVersion } from "./resolve.js";

interface VersionRequest extends Pick<Change, "program" | "version"> {
  operation: Operation;
  /** What the stack would remember after the deployment, if no version were chosen. */
  spec: Spec;
  /** The deployment was asked for directly, and the stack is not pinned. */
  mayFollow: boolean;
}

export async function chooseVersion(service: Service, request: VersionRequest): Promise<VersionChoice> {
  const { program } = request.spec;
  const needsCode = traitsOf(request.operation).runsProgram || request.version !== undefined;
  if (program === null) {
    if (needsCode) throw noProgramError();
    return {};
  }
  if (request.version !== undefined) return { version: await resolveVersion(service, program, request.version) };
  if (needsCode || request.program !== undefined) return chooseByDefault(service, program, request);

  // A stack can be refreshed and destroyed while its program is broken, and after it has gone.
  const choice = await orRefusal(chooseByDefault(service, program, request));
  return choice instanceof StackyardError ? {} : choice;
}

async function chooseByDefault(service: Service, program: string, request: VersionRequest): Promise<VersionChoice> {
  const { spec, mayFollow } = request;
  const hasVersion = spec.version !== undefined;
  if (hasVersion && !mayFollow) return {};
  const row = await refreshProgram(service, program);
  if (hasVersion && !row?.follows) return {};

  const { follows, latest, current } = await requireOffered(service, program, row);
  // Another source has taken the program's name. Its code reaches this stack only when somebody names a version.
  if (!(await haveSameSource(service.store.db, spec.version, latest))) return {};
  const takesLatest = mayFollow && follows && (await readBlock(service.store.db, latest)) === null;
  return takesLatest ? { followedVersion: latest } : { fallbackVersion: current };
}
