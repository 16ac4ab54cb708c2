// How the CLI finds a running `stackyard dev`: by a file in its data directory, and one in the user's state folder.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

export interface DevAddress {
  url: string;
  token: string;
  pid: number;
  temporal: { address: string; uiUrl: string };
  programs: string[];
}

const stateFolder = (): string => join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "stackyard");

export function readAddress(file: string): DevAddress | undefined {
  try {
    const address = JSON.parse(readFileSync(file, "utf8")) as DevAddress;
    process.kill(address.pid, 0);
    return address;
  } catch {
    return undefined;
  }
}

/** Returns the function that takes it down again. */
export function publishAddress(dataDir: string, address: DevAddress): () => void {
  const [own, shared] = [join(dataDir, "dev.json"), join(stateFolder(), `dev-${new URL(address.url).port}.json`)];
  writeFileSync(own, JSON.stringify(address), { mode: 0o600 });
  try {
    mkdirSync(stateFolder(), { recursive: true, mode: 0o700 });
    writeFileSync(shared, JSON.stringify(address), { mode: 0o600 });
  } catch {
    // Without a home to write to, the CLI still finds it from the data directory.
  }
  return () => [own, shared].forEach((file) => readAddress(file) && rmSync(file));
}

/** The server at `url`. Without one: this folder's, or else the only one that the user runs. */
export function findDev(url: string | undefined): DevAddress | undefined {
  const here = readAddress(join(process.env.STACKYARD_DATA_DIR || ".stackyard", "dev.json"));
  let others: DevAddress[] = [];
  try {
    others = readdirSync(stateFolder()).flatMap((name) => readAddress(join(stateFolder(), name)) ?? []);
  } catch {
    // None has run yet.
  }
  if (url === undefined) return here ?? (others.length === 1 ? others[0] : undefined);
  const wanted = url.replace("//localhost:", "//127.0.0.1:").replace(/\/+$/, "");
  return [here, ...others].find((address) => address?.url === wanted);
}
