import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { mkdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { causeOf, messageOf } from "../../model/errors.js";
import type { Installer } from "./installer.js";

/** How long a server may take to answer, and how long it may then pause within a file. */
const answerSeconds = 5;
const stallSeconds = 30;

export interface Release {
  /** On GitHub, as owner/name. */
  repository: string;
  version: string;
  /** The .tar.gz file for this machine. */
  archive: string;
  /** The release's list of SHA-256 sums. */
  checksums?: string;
  /** Leading folders in the archive to drop. Default 0. */
  strip?: number;
}

/** The name that Go gives to this machine's processor. */
export const goArch = process.arch === "x64" ? "amd64" : process.arch;

/** A tool's archive on GitHub, or on the mirror that STACKYARD_TOOLS_MIRROR names. */
export function officialRelease({ repository, version, archive, checksums, strip = 0 }: Release): Installer {
  return {
    folder: `${repository.replace("/", "-")}-${version}-release`,
    origin: `the official release (${repository} ${version})`,
    async install(directory) {
      const mirror = process.env.STACKYARD_TOOLS_MIRROR || "https://github.com";
      if (mirror === "off") throw new Error("STACKYARD_TOOLS_MIRROR is off");
      const base = `${mirror.replace(/\/+$/, "")}/${repository}/releases/download/v${version}`;
      const bin = join(directory, "bin");
      const file = join(directory, archive);
      await mkdir(bin, { recursive: true });

      const sum = await download(base, archive, directory);
      if (checksums) {
        await download(base, checksums, directory);
        const list = await readFile(join(directory, checksums), "utf8");
        if (listedSum(list, archive) !== sum) {
          throw new Error(`${archive} does not match the SHA-256 sum in ${checksums}`);
        }
      }
      const { extract } = await import("tar");
      // Without `strict`, the library only warns of a file that it cannot write.
      await extract({ file, cwd: bin, strip, preserveOwner: false, strict: true });
      await rm(file);
    },
  };
}

/** Finds a file's sum in the output of `sha256sum`. Each line is a sum and a name, which may have a "*" before it. */
function listedSum(list: string, file: string): string | undefined {
  for (const line of list.split("\n")) {
    const [sum, name] = line.trim().split(/\s+\*?/);
    if (name === file) return sum;
  }
  return undefined;
}

/** Saves a file and returns its SHA-256. A slow download may take as long as it needs, but a silent one is given up. */
async function download(base: string, name: string, directory: string): Promise<string> {
  const silence = new AbortController();
  const giveUpAfter = (seconds: number): NodeJS.Timeout =>
    setTimeout(() => silence.abort(new Error(`no data for ${seconds} seconds`)), seconds * 1000);
  let timer = giveUpAfter(answerSeconds);
  try {
    const response = await fetch(`${base}/${name}`, { signal: silence.signal });
    if (!response.ok || !response.body) {
      await response.body?.cancel();
      throw new Error(`HTTP ${response.status}`);
    }
    clearTimeout(timer);
    timer = giveUpAfter(stallSeconds);
    const hash = createHash("sha256");
    async function* hashAndKeepAlive(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
      for await (const chunk of chunks) {
        timer.refresh();
        hash.update(chunk);
        yield chunk;
      }
    }
    await pipeline(hashAndKeepAlive(response.body), createWriteStream(join(directory, name)));
    return hash.digest("hex");
  } catch (error) {
    throw new Error(`could not download ${name}: ${messageOf(causeOf(error))}`, { cause: error });
  } finally {
    clearTimeout(timer);
  }
}
