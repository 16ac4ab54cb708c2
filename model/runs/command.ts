// A user's own command, which a hook or a check runs.
import { z } from "zod";
import { textSchema } from "../deployments/request.js";

const wordSchema = z
  .string({ error: "expected text: put quotes around a number, true or false" })
  .pipe(textSchema.max(4000));

const NOT_A_LIST = "expected a list of words, such as [node, migrate.js]. No shell reads it";

export const commandSchema = z
  .array(wordSchema, { error: ({ code }) => (code === "invalid_type" ? NOT_A_LIST : undefined) })
  .min(1)
  .max(100)
  .refine(([program = "?"]) => /^[^-]/.test(program), "must start with a program")
  .refine((words) => words.join(" ").length <= 8000, "at most 8,000 characters in all: put a long script in a file");

/** The command as one would type it in a shell. */
export function describeCommand(words: string[]): string {
  return words.map((word) => (/^[\w./:=@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

/** How a command that was started has ended. */
export interface CommandEnd {
  /** Null if a signal ended it. */
  exitCode: number | null;
  signal: string | null;
  /** It was stopped at its time limit. */
  timedOut: boolean;
  /** The end of what it printed, masked. */
  lastLines: string;
}

/** Why a command has failed, as the end of a sentence: "exited with code 3". */
export function describeEnd({ exitCode, signal, timedOut }: CommandEnd, timeoutSeconds: number): string {
  if (timedOut) return `was stopped at its time limit of ${timeoutSeconds} s`;
  return exitCode === null ? `was ended by ${signal}` : `exited with code ${exitCode}`;
}
