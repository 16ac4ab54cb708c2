import getPort, { portNumbers } from "get-port";
import { execFile, spawn, type ExecFileOptions, type SpawnOptions } from "node:child_process";
import { randomInt } from "node:crypto";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** It is below the ports that the system hands out, so that no connection takes it before or between its servers. */
export function freePort(): Promise<number> {
  return getPort({ host: "127.0.0.1", port: portNumbers(randomInt(11_000, 29_000), 30_000) });
}

/** Runs a program to its end, and gives what it printed. A failure carries its error output. */
export function output(command: string, args: string[], options: ExecFileOptions & { stdin?: string } = {}) {
  return new Promise<string>((resolve, reject) => {
    const settings = { maxBuffer: Infinity, ...options, encoding: "utf8" } as const;
    const child = execFile(command, args, settings, (error, stdout) =>
      error ? reject(Object.assign(error, { stdout })) : resolve(stdout),
    );
    // A program may exit without reading its input; its exit code tells the rest.
    child.stdin?.on("error", () => {}).end(options.stdin);
  });
}

export type Server = ReturnType<typeof startServer>;

/** Starts a long-running program, which ends with this process at the latest. */
export function startServer(command: string, args: string[], options: SpawnOptions = {}) {
  const child = spawn(command, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  let tail = "";
  let running = true;
  const keep = (text: unknown) => (tail = `${tail}${text}`.slice(-8000));
  const kill = () => child.kill("SIGKILL");
  child.stdout.on("data", keep);
  child.stderr.on("data", keep);
  child.on("error", keep);
  process.on("exit", kill);
  const closed = new Promise<void>((resolve) =>
    child.on("close", () => {
      running = false;
      process.off("exit", kill);
      resolve();
    }),
  );

  return {
    pid: child.pid,
    /** The end of what it has printed. */
    log: () => tail,
    /** Repeats `check` until it neither throws nor gives false. Fails at once if the program exits. */
    async ready(check: () => Promise<unknown>) {
      const deadline = Date.now() + 180_000;
      let reason: unknown;
      while (running && Date.now() < deadline) {
        try {
          if ((await check()) !== false) return;
        } catch (error) {
          reason = error;
        }
        await sleep(100);
      }
      const what = running ? "never became ready" : "exited";
      throw new Error(`${basename(command)} ${what}. Its last output:\n${tail}`, { cause: reason });
    },
    async stop(signal: NodeJS.Signals = "SIGKILL") {
      child.kill(signal);
      const timer = setTimeout(kill, 15_000);
      await closed;
      clearTimeout(timer);
    },
  };
}
