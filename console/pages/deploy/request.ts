// Reads the deploy form as a request.
import { ApiError, limits, nameRule, type DeploymentRequest, type JsonObject, type Stack } from "stackyard/client";
import { fieldError, textOf } from "../../form/form.js";
import { issuesError } from "../../form/problems.js";
import { patchOf, valueOf } from "../../form/value-field.js";
import { isPlainMapping } from "../../form/value/read.js";

/** The stack as the form shows it. Its secrets are masked. */
export type Shown = Pick<Stack, "revision" | "version" | "inputs" | "secrets" | "config" | "profiles" | "effective">;

export function shownOf({ revision, version, inputs, secrets, config, profiles, effective }: Stack): Shown {
  return { revision, version, inputs, secrets, config, profiles, effective };
}

export function newStackIdOf(data: FormData): string {
  const parts = ["project", "stack"].map((path) => ({ path, name: textOf(data, path) ?? "" }));
  const issues = parts.filter(({ name }) => !limits.name.test(name)).map(({ path }) => ({ path, message: nameRule }));
  if (issues.length > 0) throw issuesError(issues);
  return parts.map(({ name }) => name).join("/");
}

/** For a stack that exists, only what was changed is sent. Either way, the server stops if the stack is not as shown. */
export function requestOf(
  data: FormData,
  program: string,
  shown: Shown | undefined,
): Omit<DeploymentRequest, "operation"> {
  const profiles = data.getAll("profiles") as string[];
  const hasOtherProfiles = profiles.toSorted().join() !== (shown?.profiles ?? []).toSorted().join();
  return {
    program,
    version: textOf(data, "version"),
    ...(shown
      ? { set: patchOf(data, "inputs", shown.inputs) }
      : { inputs: valueOf(data, "inputs"), labels: patchOf(data, "labels") }),
    secrets: patchOf(data, "secrets", shown?.secrets),
    ...configChangeOf(data, shown?.config ?? {}),
    profiles: hasOtherProfiles ? profiles : undefined,
    ifRevision: shown?.revision ?? "none",
    message: textOf(data, "message"),
  };
}

/** A mapping that was there is patched, so that the secrets in it stay. Any other value is set as a whole. */
function configChangeOf(data: FormData, before: JsonObject): Pick<DeploymentRequest, "config" | "setConfig"> {
  const changes = Object.entries(patchOf(data, "config", before) ?? {});
  const patched = changes.filter(([key, value]) => isPlainMapping(before[key]) && isPlainMapping(value));
  const whole = changes.filter((change) => !patched.includes(change));
  return {
    config: whole.length > 0 ? Object.fromEntries(whole) : undefined,
    setConfig: patched.length > 0 ? Object.fromEntries(patched) : undefined,
  };
}

/** The server's refusal, with the names that the form has for the request's fields. */
export function inFormTerms({ message, code, status, issues }: ApiError, id: string, isNew: boolean): ApiError {
  if (code !== "superseded") {
    const fieldOf = (path: string): string => path.replace(/^set\b/, "inputs").replace(/^setConfig\b/, "config");
    return new ApiError(
      message,
      code,
      status,
      issues.map((issue) => ({ ...issue, path: fieldOf(issue.path) })),
    );
  }
  if (isNew)
    return fieldError(
      "stack",
      `There is already a stack ${id}. Choose another name, or deploy that one from its own page.`,
    );
  return new ApiError(`Nothing was done, because ${id} has changed since you opened this form.`, code, status);
}
