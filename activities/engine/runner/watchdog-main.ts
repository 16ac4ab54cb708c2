// The watchdog's process. It ties a run's processes to their runner: when the runner dies, or freezes so that it no
// longer extends the watchdog's time, they are killed before the store lets anyone else touch the stack.
import { createInterface } from "node:readline";
import { killTree } from "../processes.js";
import { removeWorkspace } from "../workspace.js";

const [marker = "", pid = "", start = "", workDir = ""] = process.argv.slice(2);
let timer: NodeJS.Timeout | undefined;

function bite(): void {
  void killTree(marker, { pid: Number(pid), start })
    .then(() => removeWorkspace(workDir))
    .finally(() => process.exit());
}

// A service manager signals every process of a service. This one stays for as long as its runner.
process.on("SIGTERM", () => undefined).on("SIGINT", () => undefined);
createInterface({ input: process.stdin })
  .on("line", (milliseconds) => {
    clearTimeout(timer);
    if (milliseconds !== "never") timer = setTimeout(bite, Number(milliseconds));
  })
  .on("close", bite);
