// The programs that the full test suite runs, beyond the two that the product needs.
import { namesIn } from "../../programs/files/if-present.js";
import { condaForge } from "../../server/tools/conda.js";
import type { Installer, Tool } from "../../server/tools/installer.js";
import { goArch, officialRelease } from "../../server/tools/release.js";
import { pulumiRelease, pulumiVersion } from "../../server/tools/tools.js";
import { goBuild, type GoBuild } from "./go-build.js";
import { pythonHost } from "./python.js";

export interface TestTool extends Tool {
  /** The tests need this very version, so a copy on PATH does not count. */
  pinned?: boolean;
  /** Other names that it has on PATH. */
  aliases?: string[];
  /** Where system packages put it, off PATH. */
  directories?: string[];
}

function fromConda(name: string, condaName: string, version: string): TestTool {
  const advice = `Put it on PATH, or install micromamba, which then gets ${condaName} from conda-forge.`;
  return { name, installers: [condaForge(condaName, version)], advice };
}

function fromReleaseOrGo(release: Installer, build: GoBuild): TestTool {
  const advice = "The tests need either its official release, or Go 1.26 to build it.";
  return { name: build.name, pinned: true, advice, installers: [release, goBuild(build)] };
}

function fromSystem(name: string, debianName: string): TestTool {
  const advice = `Install it with your package manager (on Debian: apt-get install ${debianName}).`;
  return { name, installers: [], advice, directories: ["/usr/sbin", "/sbin"] };
}

const debianPostgres = namesIn("/usr/lib/postgresql").map((version) => `/usr/lib/postgresql/${version}/bin`);
const kubernetesVersion = "1.34.3";
const providerVersion = "4.34.2";
const providerRelease = officialRelease({
  repository: "pulumi/pulumi-kubernetes",
  version: providerVersion,
  archive: `pulumi-resource-kubernetes-v${providerVersion}-${process.platform}-${goArch}.tar.gz`,
});

export const fullSet = {
  "kube-apiserver": fromConda("kube-apiserver", "kubernetes-server", kubernetesVersion),
  "kube-controller-manager": fromConda("kube-controller-manager", "kubernetes-server", kubernetesVersion),
  kubectl: fromConda("kubectl", "kubernetes-client", kubernetesVersion),
  etcd: fromConda("etcd", "etcd", "3"),
  weed: fromConda("weed", "seaweedfs", "4.18"),
  helm: fromConda("helm", "kubernetes-helm", "4.2.0"),
  "docker-compose": fromConda("docker-compose", "docker-compose", "5.5.1"),
  postgres: { ...fromSystem("postgres", "postgresql"), directories: debianPostgres },
  pgbouncer: fromSystem("pgbouncer", "pgbouncer"),
  tinyproxy: fromSystem("tinyproxy", "tinyproxy-bin"),
  sshd: fromSystem("sshd", "openssh-server"),
  "ssh-keygen": fromSystem("ssh-keygen", "openssh-client"),
  wg: fromSystem("wg", "wireguard-tools"),
  ip: fromSystem("ip", "iproute2"),
  // The headless shell has the same engine without the browser's own interface, and takes a third of the CPU.
  chromium: {
    ...fromSystem("chromium-headless-shell", "chromium-headless-shell"),
    aliases: ["chromium", "chromium-browser", "google-chrome"],
  },
  node24: { ...fromConda("node", "nodejs", "24"), pinned: true, advice: "Install micromamba, which gets Node 24." },
  prometheus: fromConda("prometheus", "prometheus", "2.34.0"),
  gitea: fromConda("gitea", "gitea", "1.25.5"),
  vault: fromConda("vault", "vault", "1.21.4"),
  pnpm: { ...fromConda("pnpm", "pnpm", "10"), pinned: true, advice: "Install micromamba, which gets pnpm." },
  yarn: { ...fromConda("yarn", "yarn", "1.22.22"), pinned: true, advice: "Install micromamba, which gets Yarn 1." },
  yarn4: { ...fromConda("yarn", "yarn", "4.13.0"), pinned: true, advice: "Install micromamba, which gets Yarn 4." },
  bun: fromConda("bun", "bun", "1.3.11"),
  "git-lfs": fromConda("git-lfs", "git-lfs", "3.7.1"),
  uv: fromConda("uv", "uv", "0.12.21"),
  // Not one from PATH, which may be a version manager's shim that needs the user's home folder.
  poetry: { ...fromConda("poetry", "poetry", "2.5.1"), pinned: true, advice: "Install micromamba, which gets Poetry." },
  "pulumi-language-python": {
    name: "pulumi-language-python",
    pinned: true,
    advice: "Install micromamba, which gets it from conda-forge.",
    installers: [pythonHost],
  },
  "pulumi-current": fromReleaseOrGo(pulumiRelease, {
    name: "pulumi",
    version: pulumiVersion,
    mainPackage: "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
    versionVariable: "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version",
  }),
  "pulumi-language-yaml": fromReleaseOrGo(pulumiRelease, {
    name: "pulumi-language-yaml",
    version: "1.25.0",
    mainPackage: "github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml",
  }),
  "pulumi-resource-kubernetes": fromReleaseOrGo(providerRelease, {
    name: "pulumi-resource-kubernetes",
    version: "4.25.0",
    mainPackage: ".",
    versionVariable: "main.version",
  }),
} satisfies Record<string, TestTool>;
