export const limits = {
  name: /^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$/,
  bodyBytes: 1024 * 1024,
  bodyDepth: 64,
  queuedPerStack: 1000,
  logBytes: 50 * 1024 * 1024,
  /** How often a deployment resumes by itself after its engine is lost. */
  resumes: 3,
  /** How often a step is tried again after a passing error. */
  retries: 4,
} as const;

export const nameRule: string =
  "a name is 1 to 100 letters, digits, '.', '_' or '-', and starts with a letter or digit";
