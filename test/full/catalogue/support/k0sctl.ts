import { chmod, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { kubeconfigFor, type Props } from "./clouds.js";

// Installs nothing. Like k0sctl, it expands variables in its whole input, and logs to standard output.
const source = `#!${process.execPath}
const fs = require("node:fs");
const [command, ...args] = process.argv.slice(2);
const { env } = process;
const told = (name) => fs.existsSync(__dirname + "/" + name) && fs.readFileSync(__dirname + "/" + name, "utf8");
if (command === "version") {
  console.log("version: " + (told("version") || "v0.32.2") + "\\ncommit: none");
  process.exit();
}
const text = fs.readFileSync(0, "utf8").replace(/\\$(\\$|\\w+)/g, (_, name) => (name === "$" ? "$" : (env[name] ?? "")));
const config = JSON.parse(text);
const keys = config.spec.hosts.map(({ ssh }) => ssh.keyPath.replace(/^~/, env.HOME));
const call = { command, args, config, env, knownHosts: fs.readFileSync(env.SSH_KNOWN_HOSTS, "utf8") };
call.keys = keys.map((path) => ({ path, mode: fs.statSync(path).mode & 0o777, text: fs.readFileSync(path, "utf8") }));
fs.appendFileSync(__dirname + "/calls", JSON.stringify(call) + "\\n");
console.log("==> Running phase: Connect to hosts");
if (told("fail")) {
  console.log(told("fail"));
  process.exit(1);
}
if (command === "apply") fs.writeFileSync(args[args.indexOf("--kubeconfig-out") + 1], told("kubeconfig"));
`;

export async function standInK0sctl(kubeconfig = kubeconfigFor("https://k0s.invalid")) {
  const directory = await mkdtemp(join(tmpdir(), "stackyard-k0sctl-"));
  const tell = (name: "version" | "fail" | "kubeconfig", text: string) => writeFile(join(directory, name), text);
  await writeFile(join(directory, "k0sctl"), source);
  await chmod(join(directory, "k0sctl"), 0o755);
  await tell("kubeconfig", kubeconfig);
  return {
    directory,
    kubeconfig,
    tell,
    async calls(): Promise<Props[]> {
      const lines = await readFile(join(directory, "calls"), "utf8").catch(() => "");
      return lines.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
    },
    remove: () => rm(directory, { recursive: true, force: true }),
  };
}
