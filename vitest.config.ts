import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

// The timeouts only end a hung test: no test asserts on time.
const timeouts = { testTimeout: 240_000, hookTimeout: 240_000 };
// The inspector starts a compiled file beside itself, so a service in a test's own process gets the built one.
const inspector = {
  find: /^.*\/inspector\.js$/,
  replacement: `${import.meta.dirname}/dist/programs/loader/inspector.js`,
};
const shared = { ...timeouts, alias: [inspector] };

/** Vitest takes a file's size for its length. These are small and long, and would be left to run alone at the end. */
const longFiles = /\/(install|chaos|faults-workers|cluster-service|isolation)\.test\.ts$/;

class LongFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isLong = ({ moduleId }: TestSpecification): number => Number(longFiles.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  test: {
    // Many tests wait for a deadline or a process, so three keep two cores busy.
    maxWorkers: 3,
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
