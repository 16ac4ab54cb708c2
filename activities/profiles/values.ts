import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { StackyardError } from "../../model/errors.js";
import type { ValueSource } from "../../model/profiles.js";

export interface ResolveOptions {
  /** The worker's environment. */
  env: NodeJS.ProcessEnv;
  /** The folder that a relative `file` starts from: that of the settings file. */
  baseDir: string;
}

/** What one profile gives a run. An undefined value is left out. */
export interface Grant {
  env: Record<string, string | undefined>;
  config?: Record<string, string | undefined>;
  files?: Record<string, string>;
}

type Field = string | ValueSource;

/** Reads the fields of one profile, and remembers which values must be masked. */
export class ProfileReader {
  readonly sensitive: string[] = [];

  constructor(
    readonly name: string,
    readonly options: ResolveOptions,
  ) {}

  error(field: string, problem: string): StackyardError {
    return new StackyardError("credentials", `Profile "${this.name}", field ${field}: ${problem}`);
  }

  text(field: string, source: Field): Promise<string>;
  text(field: string, source: Field | undefined): Promise<string | undefined>;
  async text(field: string, source: Field | undefined): Promise<string | undefined> {
    if (typeof source !== "object") return source;
    const origin = "env" in source ? `the variable ${source.env}` : `the file ${this.pathOf(source)}`;
    const raw = "env" in source ? this.options.env[source.env] : await this.read(field, this.pathOf(source));
    if (raw === undefined) throw this.error(field, `${origin} is not set on the worker`);
    if (raw.trim() === "") throw this.error(field, `${origin} is empty`);
    if (raw.includes("\0")) throw this.error(field, `${origin} is not text`);
    // Editors and `echo` end a file with a newline, which is no part of a token.
    return raw.replace(/^\uFEFF/, "").replace(/\r?\n$/, "");
  }

  secret(field: string, source: Field): Promise<string>;
  secret(field: string, source: Field | undefined): Promise<string | undefined>;
  async secret(field: string, source: Field | undefined): Promise<string | undefined> {
    const value = await this.text(field, source);
    this.mask(value);
    return value;
  }

  mask(...values: unknown[]): void {
    for (const value of values) if (typeof value === "string" && value) this.sensitive.push(value);
  }

  pathOf(source: { file: string }): string {
    return resolve(this.options.baseDir, source.file);
  }

  private async read(field: string, path: string): Promise<string> {
    try {
      return await readFile(path, "utf8");
    } catch (error) {
      throw this.error(field, `cannot read the file ${path} (${(error as NodeJS.ErrnoException).code})`);
    }
  }
}
