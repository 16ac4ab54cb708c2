import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { exitCodes } from "../exit-codes.js";
import { note } from "../view/text.js";

/** Restarts a crashed worker in place. If the container ended with it, so would the engines that run there. */
export async function supervise(): Promise<number> {
  const args = process.argv.slice(1).filter((arg) => arg !== "--supervise");
  let stopping = false;
  let forward = (): unknown => undefined;
  for (const signal of ["SIGTERM", "SIGINT"] as const) process.on(signal, () => ((stopping = true), forward()));

  for (let restarts = 0; ; restarts++) {
    const child = spawn(process.execPath, args, { stdio: "inherit" });
    forward = (): boolean => child.kill("SIGTERM");
    const [code, signal] = (await once(child, "exit")) as [number | null, string | null];
    // Wrong settings show at the first start, when no engine is at stake yet.
    if (stopping || code === 0 || (code === exitCodes.refused && restarts === 0)) return code ?? 0;
    note(
      JSON.stringify({ level: 50, time: Date.now(), msg: `The worker ended (${signal ?? code}), and starts again.` }),
    );
    await sleep(1000);
    if (stopping) return 0;
  }
}
