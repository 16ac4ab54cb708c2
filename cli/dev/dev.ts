import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino, type Logger } from "pino";
import { isAlive, thisProcess } from "../../activities/engine/processes.js";
import { closeServices, openServices } from "../../client/services.js";
import { StackyardError } from "../../model/errors.js";
import type { ProcessId } from "../../model/run.js";
import type { Settings } from "../../model/settings.js";
import { loadSettings, type SettingFlags } from "../settings.js";
import { onShutdown } from "../shutdown.js";
import { ensureTool } from "../tools/index.js";
import { note, plain, say } from "../view/text.js";
import { publishAddress } from "./address.js";
import { withDevDefaults } from "./defaults.js";
import { startTemporal, type TemporalServer } from "./temporal-server.js";

/** Temporal, its UI, the API and a worker in one command, with everything kept in the data directory. */
export async function dev(flags: SettingFlags): Promise<void> {
  const settings = withDevDefaults(await loadSettings(flags));
  const release = claim(settings.dataDir);
  try {
    const pulumi = await ensureTool("pulumi", settings.pulumi, note);
    const binary = await ensureTool("temporal", settings.temporal.binary, note);
    const stop = onShutdown(note);
    const temporal = await startTemporal(binary, settings.dataDir, { server: 7233, ui: 8233 });
    // A second Ctrl-C ends this process at once.
    const killTemporal = (): void => void process.kill(temporal.pid, "SIGKILL");
    process.once("exit", killTemporal);
    void temporal.exited.then(() => process.off("exit", killTemporal));
    const { address, uiUrl } = temporal;
    await run({ ...settings, temporal: { ...settings.temporal, address, uiUrl } }, pulumi, temporal, stop).finally(() =>
      temporal.stop(),
    );
  } finally {
    release();
  }
}

async function run(settings: Settings, pulumi: string, temporal: TemporalServer, stop: AbortSignal): Promise<void> {
  const [{ startServer }, { runWorker }] = await Promise.all([
    import("../../client/http/server.js"),
    import("../../worker/worker.js"),
  ]);
  const services = await openServices(settings, readableLog(settings));
  const undo: (() => unknown)[] = [() => closeServices(services)];
  void temporal.exited.then(
    () => stop.aborted || note(`Temporal's dev server has ended. See temporal.log in ${settings.dataDir}.`),
  );
  try {
    const server = await startServer(services);
    undo.unshift(() => server.stop());
    await runWorker(services, pulumi, stop, () => {
      const token = settings.env.STACKYARD_TOKEN ?? "";
      const [{ address, uiUrl }, { dataDir, programs }] = [temporal, settings];
      undo.unshift(
        publishAddress(dataDir, { url: server.url, token, pid: process.pid, temporal: { address, uiUrl }, programs }),
      );
      say(
        "Stackyard is ready.",
        `  API          ${server.url}  (reference at /docs)`,
        `  Temporal UI  ${uiUrl}  (server at ${address})`,
        `  Data         ${settings.dataDir}`,
        `  Token        ${process.env.STACKYARD_TOKEN ? "STACKYARD_TOKEN" : join(settings.dataDir, "token")}  (the CLI finds it)`,
      );
    });
  } finally {
    for (const step of undo) await step();
  }
}

/** One `dev` to a data directory. Returns the function that gives it up. */
function claim(dataDir: string): () => void {
  const file = join(dataDir, "dev.pid");
  for (;;) {
    try {
      writeFileSync(file, JSON.stringify(thisProcess()), { flag: "wx" });
      return () => rmSync(file, { force: true });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      const owner = JSON.parse(readFileSync(file, "utf8") || "{}") as ProcessId;
      if (owner.pid && isAlive(owner))
        throw new StackyardError(
          "invalid_settings",
          `\`stackyard dev\` already runs on ${dataDir}, as process ${owner.pid}.`,
        );
      rmSync(file, { force: true });
    }
  }
}

function readableLog({ logLevel }: Settings): Logger {
  const write = (line: string): void => {
    const { level, msg, stack, deployment, step, status, operation, err } = JSON.parse(line) as Record<
      string,
      string | undefined
    > & {
      err?: { stack: string };
    };
    if (Number(level) < 40 && !deployment && logLevel !== "debug") return;
    const words = [stack, deployment, operation ?? step, status ?? msg, err?.stack];
    note(plain(`${new Date().toTimeString().slice(0, 8)}  ${words.filter(Boolean).join("  ")}`));
  };
  return pino({ level: logLevel }, { write });
}
