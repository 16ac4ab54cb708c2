import { StackyardError } from "../../../model/errors.js";
import { pickVariables } from "../../../programs/files/system-variables.js";
import type { ResolvedProfiles } from "../profiles/index.js";

/** The two parts of the CLI that read variables which a profile could set. */
export const BACKEND = "the state backend";
export const SECRETS_PROVIDER = "the secrets provider";

/** A run's environment while it is being built. The worker's variables and the profiles' are still kept apart. */
export interface Draft {
  /** The worker's whole environment. */
  readonly worker: Record<string, string | undefined>;
  /** The `passEnv` setting. */
  readonly passEnv: string[];
  readonly backend: ServiceUrl;
  readonly secretsProvider: ServiceUrl;
  /** The variables that come from the worker. */
  env: Record<string, string>;
  /** Each variable that `passVariables` has given the run, even if it was taken out of `env` again. */
  passed: Record<string, string>;
  /** By path from the working directory. */
  files: Record<string, string>;
  /** By path from the run's HOME. */
  homeLinks: Record<string, string>;
  /** The variables that come from the run's profiles. */
  profileEnv: Record<string, string>;
  readonly origins: ResolvedProfiles["origins"];
}

/** The URL of a backend or a secrets provider. Not all of them are valid URLs, so only the query is parsed. */
export class ServiceUrl {
  readonly scheme: string;
  readonly base: string;
  readonly options: URLSearchParams;
  private readonly originalOptions: string;

  constructor(private readonly original: string) {
    const [base = "", ...query] = original.split("?");
    this.scheme = base.split(":")[0] ?? "";
    this.base = base;
    this.options = new URLSearchParams(query.join("?"));
    this.originalOptions = this.options.toString();
  }

  /** A URL whose options were not changed keeps its exact text, under which `pulumi login` may have stored a token. */
  toString(): string {
    const options = this.options.toString();
    return options === this.originalOptions ? this.original : `${this.base}?${options}`;
  }
}

/** Gives the run these variables of the worker. */
export function passVariables(draft: Draft, names: RegExp): void {
  const picked = pickVariables(draft.worker, (name) => names.test(name));
  Object.assign(draft.env, picked);
  Object.assign(draft.passed, picked);
}

/** Whether a profile with `sharedWithState` sets this variable. */
export function isShared(draft: Draft, variable: string): boolean {
  return draft.origins[variable]?.sharedWithState ?? false;
}

/** Refuses a profile that gives one of these variables another value than the worker has given the run. */
export function reserve(draft: Draft, names: RegExp, reader: string, remedy = "Remove it from the profile"): void {
  for (const [name, value] of Object.entries(draft.profileEnv)) {
    if (!names.test(name) || value === (draft.env[name] ?? "") || isShared(draft, name)) continue;
    throw new StackyardError(
      "credentials",
      `Profile "${draft.origins[name]?.profile}" sets ${name}, which ${reader} would use too. ` +
        `${remedy}. If both should use it, give the profile \`sharedWithState: true\`.`,
    );
  }
}

export function removeVariables(draft: Draft, names: RegExp): void {
  draft.env = pickVariables(draft.env, (name) => !names.test(name));
}
