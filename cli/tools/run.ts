import { execFile, type ExecFileOptions } from "node:child_process";

/** Runs an installer to its end. A failure carries its first error, or else the last lines that it printed. */
export function run(command: string, args: string[], options: ExecFileOptions = {}): Promise<void> {
  return new Promise((resolve, reject) => {
    const settings = { maxBuffer: Infinity, ...options, encoding: "utf8" } as const;
    const child = execFile(command, args, settings, (error, stdout, stderr) => {
      if (!error) return resolve();
      if (error.code === "ENOENT") return reject(new Error(`${command} is not on PATH`));
      const lines = (stderr.trim() || stdout.trim() || error.message).split("\n");
      const first = lines.findIndex((line) => /^\s*(error|critical|fatal)\b/i.test(line));
      const reason = first >= 0 ? lines.slice(first, first + 3) : lines.slice(-5);
      reject(new Error(`${command} failed: ${reason.map((line) => line.trim()).join(" ")}`, { cause: error }));
    });
    child.stdin?.end();
  });
}
