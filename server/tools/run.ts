const linesFromFirstError = 3;
const lastLines = 5;

/** Runs an installer to its end, and throws with the part of its output that says why it failed. */
export async function run(command: string, args: string[], env: NodeJS.ProcessEnv, cwd?: string): Promise<void> {
  // It takes a while to load, and is needed only when a tool is missing.
  const { execa } = await import("execa");
  const result = await execa(command, args, { cwd, env, extendEnv: false, stdin: "ignore", reject: false });
  if (!result.failed) return;
  if (result.code === "ENOENT") throw new Error(`${command} is not on PATH`);
  const output = result.stderr.trim() || result.stdout.trim() || (result.shortMessage ?? "");
  throw new Error(`${command} failed: ${reasonIn(output)}`, { cause: result });
}

/** The first error in an installer's output, or else its last lines. */
function reasonIn(output: string): string {
  const lines = output.split("\n").map((line) => line.trim());
  const firstError = lines.findIndex((line) => /^(error|critical|fatal)\b/i.test(line));
  const reason = firstError >= 0 ? lines.slice(firstError, firstError + linesFromFirstError) : lines.slice(-lastLines);
  return reason.join(" ");
}
