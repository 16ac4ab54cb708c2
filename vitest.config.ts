import { defineConfig } from "vitest/config";

// The timeouts only end a hung test: no test asserts on time.
const timeouts = { testTimeout: 240_000, hookTimeout: 240_000 };
// The inspector starts a compiled file beside itself, so a service in a test's own process gets the built one.
const inspector = {
  find: /^.*\/inspector\.js$/,
  replacement: `${import.meta.dirname}/dist/programs/registry/inspector.js`,
};
const shared = { ...timeouts, alias: [inspector] };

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
