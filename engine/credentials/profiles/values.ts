import type { RunClaims, TokenOrder } from "../../../model/credentials/federation.js";
import type { ValueSource } from "../../../model/credentials/profiles.js";
import { messageOf, StackyardError } from "../../../model/errors.js";
import { readValue, type ValuePlaces } from "../../../programs/files/read-value.js";

/** What one profile gives a run. An undefined value is left out. */
export interface ProfileGrant {
  env: Record<string, string | undefined>;
  /** Variables that another profile may replace, such as those that are passed on from the worker. */
  inheritedEnv?: Record<string, string | undefined>;
  config?: Record<string, string | undefined>;
  files?: Record<string, string>;
  homeLinks?: Record<string, string>;
  /** A token that Stackyard is to sign for the run. */
  token?: Omit<TokenOrder, "profile">;
  /** The paths on the worker that `files` refer to. A sandbox must let the run read them. */
  paths?: string[];
}

/** The value for a variable that is to hold the absolute path of one of the run's files. */
export function variableFor(path: string): string {
  return `../../${path}`;
}

type Field = string | ValueSource;

/** Reads the fields of one profile, and remembers which values must be masked. */
export class ProfileReader {
  readonly sensitive: string[] = [];

  constructor(
    readonly name: string,
    readonly places: ValuePlaces,
    readonly access: RunClaims["access"],
  ) {}

  /** Reads a field that is not secret. */
  text(field: string, source: Field): Promise<string>;
  text(field: string, source: Field | undefined): Promise<string | undefined>;
  async text(field: string, source: Field | undefined): Promise<string | undefined> {
    if (typeof source !== "object") return source;
    try {
      return await readValue(source, this.places);
    } catch (error) {
      throw this.error(field, `${messageOf(error)} on the worker`);
    }
  }

  /** Reads a field, and has its value masked. */
  secret(field: string, source: Field): Promise<string>;
  secret(field: string, source: Field | undefined): Promise<string | undefined>;
  async secret(field: string, source: Field | undefined): Promise<string | undefined> {
    const value = await this.text(field, source);
    this.mask(value);
    return value;
  }

  /** Has these values masked too. Those that are not text are ignored. */
  mask(...values: unknown[]): void {
    for (const value of values) {
      if (typeof value === "string" && value !== "") this.sensitive.push(value);
    }
  }

  /** An empty value for each of these variables that the worker has, in case it passes them on to runs. */
  blanked(names: string[]): Record<string, string> {
    return Object.fromEntries(names.filter((name) => this.places.env[name]).map((name) => [name, ""]));
  }

  error(field: string, problem: string): StackyardError {
    return new StackyardError("credentials", `Profile "${this.name}", field ${field}: ${problem}`);
  }
}
