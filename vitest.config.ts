import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const shared = {
  // The timeouts only end a hung test: no test asserts on time.
  testTimeout: 240_000,
  hookTimeout: 240_000,
  // Loading the source takes over a second, so files share a process.
  isolate: false,
  setupFiles: ["test/support/setup-file.ts"],
  execArgv: ["--min-semi-space-size=32"],
};

/**
 * In a fresh clone Vitest takes a file's size for its length, which would leave some long files to run alone at the
 * end. These go first, in this order. Those that mostly wait are spread among those that compute.
 */
const longFiles = [
  "full/install",
  "full/faults-workers",
  "full/node-packages",
  "full/node-projects",
  "full/differential",
  "full/upgrade",
  "full/console/every-page",
  "full/faults-engines",
  "full/resources",
  "full/warm-hosts",
  "full/keys",
  "full/chaos",
  "full/python-packages",
  "full/looking",
  "full/take-over",
  "full/catalogue/cluster-service",
  "full/catalogue/ssh-service",
  "full/restore",
  "full/rolling-upgrade",
  "full/busy-queue",
  "full/proof",
  "quick/deployments",
  "quick/startup",
  "quick/isolation",
  "quick/workflow-continue",
  "quick/without-sweep",
  "quick/lost-state",
  "quick/cancel",
];

function placeOf({ moduleId }: TestSpecification): number {
  const place = longFiles.findIndex((name) => moduleId.endsWith(`/${name}.test.ts`));
  return place === -1 ? longFiles.length : place;
}

class LongFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).toSorted((a, b) => placeOf(a) - placeOf(b));
  }
}

export default defineConfig({
  test: {
    // Many tests wait for a deadline or a process, so it takes four to keep two cores busy.
    maxWorkers: 4,
    globalSetup: ["test/support/setup-run.ts"],
    sequence: { sequencer: LongFirst },
    projects: [
      {
        test: {
          ...shared,
          name: "quick",
          include: ["test/quick/**/*.test.ts"],
          globalSetup: ["test/support/setup-quick.ts"],
        },
      },
      {
        test: {
          ...shared,
          name: "full",
          include: ["test/full/**/*.test.ts"],
          env: { TEST_CURRENT_PULUMI: "1" },
          globalSetup: ["test/support/setup-full.ts"],
        },
      },
    ],
  },
});
