// A user's own command, which a hook or a check runs.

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
