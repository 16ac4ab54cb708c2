import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { mkdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../../model/errors.js";
import { run } from "./run.js";
import type { Source } from "./source.js";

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

export function officialRelease({ repository, version, archive, checksums, strip = 0 }: Release): Source {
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
        const lines = (await readFile(join(directory, checksums), "utf8")).split("\n");
        const listed = lines.map((line) => line.trim().split(/\s+\*?/)).find(([, name]) => name === archive);
        if (listed?.[0] !== sum) throw new Error(`${archive} does not match the SHA-256 sum in ${checksums}`);
      }
      await run("tar", ["-xzf", file, "-C", bin, "--no-same-owner", `--strip-components=${strip}`]);
      await rm(file);
    },
  };
}

/** Saves a file and gives its SHA-256. A slow line may take as long as it needs; a silent one may not. */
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
    async function* watch(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
      for await (const chunk of chunks) {
        timer.refresh();
        hash.update(chunk);
        yield chunk;
      }
    }
    await pipeline(watch(response.body), createWriteStream(join(directory, name)));
    return hash.digest("hex");
  } catch (error) {
    // fetch says only "fetch failed", and keeps the reason in `cause`.
    const reason = error instanceof Error && error.cause ? error.cause : error;
    throw new Error(`could not download ${name}: ${messageOf(reason)}`, { cause: error });
  } finally {
    clearTimeout(timer);
  }
}
