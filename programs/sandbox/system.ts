// The parts of the host that every sandbox shows: the system's programs, the tools on PATH, and Stackyard's own code.
import { readdirSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { foldersUpTo } from "../files/paths.js";
import { built, installation } from "../installation.js";

const systemFolders = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
/** These are safe to show, since Landlock hides the environment, memory and open files of processes outside. */
const kernelFolders = ["/proc", "/sys"];
export const devices = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/** Only these parts of /etc are shown, since the rest may hold keys. */
const publicInEtc =
  /^(resolv\.conf|hosts|host\.conf|gai\.conf|nsswitch\.conf|passwd|group|services|protocols|localtime|timezone|.*[-_](release|version)|mime\.types|ld\.so\..*|alternatives|ca-certificates|crypto-policies|gitconfig|python3.*|java.*)$/;
const publicBelowEtc = [
  ...["ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem"],
  ...["ssh/ssh_config", "ssh/ssh_known_hosts"],
];

/** A tool in a `bin` folder usually needs these beside it. One from conda has its own settings for OpenSSL. */
const besideBin = ["lib", "lib64", "libexec", "include", "pyvenv.cfg", "ssl/openssl.cnf", "ssl/cert.pem"];

/** Variables whose values look like paths, and that name nothing which a tool is meant to read. */
const notPaths = /^(HOME|TMPDIR|USER|LOGNAME|XDG_\w+|PULUMI_HOME)$/;

export function systemPaths(): string[] {
  const inEtc = [...readdirSync("/etc").filter((name) => publicInEtc.test(name)), ...publicBelowEtc];
  return [
    ...systemFolders,
    ...kernelFolders,
    ...inEtc.map((name) => join("/etc", name)),
    ...toolPaths(dirname(process.execPath)),
    built("."),
    join(installation, "package.json"),
    ...packagesAbove(built(".")),
  ];
}

function toolPaths(folder: string): string[] {
  return basename(folder) === "bin" ? [folder, ...besideBin.map((name) => join(dirname(folder), name))] : [folder];
}

/** Node looks for packages in the folder, and in every folder above it. */
export function packagesAbove(folder: string): string[] {
  return foldersUpTo(folder).map((above) => join(above, "node_modules"));
}

/** The files and folders that these variables name, such as those in PATH and SSL_CERT_FILE. */
export function pathsIn(env: Record<string, string | undefined>): string[] {
  const pathsOf = (name: string, value: string): string[] => {
    if (name === "PATH") return value.split(delimiter).filter(isAbsolute).flatMap(toolPaths);
    if (name.endsWith("PATH") && !name.includes("TOKEN_FILE")) return value.split(delimiter);
    // Kubernetes replaces a pod's token with a new file, so the rule has to cover its folder.
    return [name.includes("TOKEN_FILE") && value.startsWith("/var/run/") ? dirname(value) : value];
  };
  const named = Object.entries(env).flatMap(([name, value = ""]) => (notPaths.test(name) ? [] : pathsOf(name, value)));
  return named.filter((path) => isAbsolute(path) && path !== "/");
}
