// npm run demo: starts the embedded service, deploys a small site for three tenants at once, and stops again.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join, relative } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { readAddress } from "../cli/dev/address.js";
import { openScreen, type Screen } from "../cli/view/screen.js";
import { bar, say, table } from "../cli/view/text.js";
import { Stackyard, type Deployment } from "../client/sdk/index.js";
import { describeChanges, describeProgress } from "../model/progress.js";

const root: string = join(import.meta.dirname, "..");
const dataDir: string = join(root, ".stackyard");
const tenants = [
  { stack: "shop/acme", title: "Acme Anvils", colour: "tomato" },
  { stack: "shop/globex", title: "Globex Garden", colour: "seagreen" },
  { stack: "shop/initech", title: "Initech Ink", colour: "slateblue" },
];

async function deployAll(client: Stackyard, screen: Screen): Promise<Deployment[]> {
  const lines = tenants.map(({ stack }) => stack);
  return Promise.all(
    tenants.map(async ({ stack, ...inputs }, index) => {
      const { id } = await client.deploy(stack, { operation: "up", program: "tenant-site", inputs });
      for await (const { type, data } of client.events(id)) {
        if (type === "progress")
          lines[index] = `${stack.padEnd(13)} ${bar(data.percent / 100)} ${describeProgress(data)}`;
        if (type === "step" && data.status === "running" && !screen.live)
          screen.print(`${stack.padEnd(13)} ${data.name}…`);
        if (type === "resource" && data.status !== "started")
          screen.print(`${stack.padEnd(13)} ${data.op} ${data.name}: ${data.status}`);
        screen.draw(lines);
      }
      return client.deployment(id);
    }),
  );
}

async function show(client: Stackyard): Promise<boolean> {
  say("Deploying examples/programs/tenant-site.ts for three tenants:", "");
  const screen = await openScreen();
  const results = await deployAll(client, screen).finally(() => screen.close());
  const rows = results.map(({ project, stack, status, changes, outputs, error }) => [
    ...[`${project}/${stack}`, status, describeChanges(changes)],
    typeof outputs?.page === "string" ? pathToFileURL(outputs.page).href : (error?.message ?? ""),
  ]);
  say("", ...table(rows));
  return results.every(({ status }) => status === "succeeded");
}

// The demo keeps to its own data, whatever this shell is set up to reach.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(PULUMI_|STACKYARD_(?!TOOLS_|PULUMI$|TEMPORAL$))/.test(name)),
);
const programs = join(root, "examples", "programs");
const args = [
  join(root, "dist", "cli", "main.js"),
  "dev",
  "--port",
  "0",
  "--data-dir",
  dataDir,
  "--programs",
  programs,
];

say("Starting Temporal, the API and a worker…");
const dev = spawn(process.execPath, args, {
  env: { ...env, STACKYARD_LOG_LEVEL: "warn" },
  stdio: ["ignore", "pipe", "pipe"],
});
const exited = once(dev, "exit");
createInterface({ input: dev.stderr }).on("line", (line) => dev.killed || say(line));
try {
  await Promise.race([once(dev.stdout, "data"), exited]);
  const address = dev.exitCode === null ? readAddress(join(dataDir, "dev.json")) : undefined;
  process.exitCode = address && (await show(new Stackyard(address))) ? 0 : 1;
} finally {
  dev.kill("SIGTERM");
  await exited;
}
if (process.exitCode === 0) {
  say(
    "",
    "Open a page in your browser. To go on with the same data, and with Temporal UI:",
    `  npx stackyard dev --programs ${relative(root, programs)}`,
    "and in a second terminal:",
    "  npx stackyard up shop/acme --set colour=orange",
  );
}
