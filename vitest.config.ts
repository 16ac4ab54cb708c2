import { defineConfig } from "vitest/config";

// The timeouts only end a hung test: no test asserts on time.
const shared = { testTimeout: 240_000, hookTimeout: 240_000 };

export default defineConfig({
  test: {
    maxWorkers: 2,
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
