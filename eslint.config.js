import js from "@eslint/js";
import { createNodeResolver, importX } from "eslint-plugin-import-x";
import reactHooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

/** The folders that each folder may import. */
const layers = {
  model: [],
  store: ["model"],
  state: ["store", "model"],
  network: ["model"],
  kubernetes: ["network", "model"],
  programs: ["network", "store", "model"],
  catalogue: ["programs", "kubernetes", "network", "model"],
  service: ["programs", "state", "store", "model"],
  engine: ["programs", "state", "kubernetes", "network", "model"],
  health: ["kubernetes", "model"],
  workflows: ["activities", "model"],
  activities: ["service", "engine", "health", "programs", "state", "store", "network", "model"],
  worker: ["network", "activities", "workflows", "health", "engine", "service", "programs", "state", "store", "model"],
  api: ["service", "programs", "model"],
  client: ["workflows", "network", "model"],
  files: ["model"],
  server: ["worker", "client", "service", "engine", "programs", "files", "store", "model"],
};
const folders = [...Object.keys(layers), "cli", "console", "test", "bench", "scripts"];

const zones = [
  ...Object.entries(layers).map(([folder, allowed]) => ({
    target: folder,
    from: folders.filter((other) => other !== folder && !allowed.includes(other)),
    message: `${folder}/ may import only: ${allowed.join(", ") || "nothing of ours"}.`,
  })),
  { target: "workflows", from: "activities", except: ["./index.ts"], message: "Import only the activities' types." },
  { target: "catalogue", from: "programs", except: ["./define.ts"], message: "Import only what a user's program may." },
  { target: "console", from: [...Object.keys(layers).filter((folder) => folder !== "client"), "cli"] },
  { target: "console", from: "client", except: ["./sdk/index.ts"], message: "Import only stackyard/client." },
];

export default defineConfig(
  { ignores: ["dist", ".stackyard"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ["**/*.{ts,tsx}"],
    ignores: ["test/**", "*.config.ts", "examples/typescript/**", "bench/projects/**"],
    extends: [tseslint.configs.recommendedTypeChecked],
    // The cloud SDKs' types are 40 MB, mostly comments, which no rule reads.
    languageOptions: { parserOptions: { projectService: true, jsDocParsingMode: "none" } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
    },
  },
  { rules: { "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }] } },
  {
    files: ["**/*.cjs"],
    languageOptions: { sourceType: "commonjs" },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  {
    files: ["**/*.{ts,tsx}"],
    plugins: { "import-x": importX },
    settings: {
      "import-x/extensions": [".ts", ".tsx"],
      "import-x/resolver-next": [createNodeResolver({ extensionAlias: { ".js": [".ts", ".tsx", ".js"] } })],
    },
    rules: {
      "import-x/no-cycle": ["error", { ignoreExternal: true }],
      "import-x/no-restricted-paths": ["error", { basePath: import.meta.dirname, zones }],
    },
  },
  // The runner's entry opens the store, and hands a run what it needs of it.
  { files: ["engine/runner/main.ts"], rules: { "import-x/no-restricted-paths": "off" } },
  // These run inside workflows or in a browser.
  {
    files: ["{model,workflows,console}/**/*.{ts,tsx}"],
    rules: { "no-restricted-imports": ["error", { patterns: ["node:*"] }] },
  },
  // Pages reach the API through the typed hooks of console/data/. These options replace those above, so `node:*` is repeated.
  {
    files: ["console/**/*.{ts,tsx}"],
    ignores: ["console/data/**"],
    rules: {
      "no-restricted-imports": [
        "error",
        {
          patterns: [
            { group: ["node:*"] },
            {
              group: ["**/data/live.js", "**/data/change.js", "stackyard/client", "@tanstack/react-query"],
              importNames: ["client", "Stackyard", "useLive", "liveQuery", "useChange", "useQuery", "useMutation"],
              message: "Use a typed hook of console/data/.",
            },
          ],
        },
      ],
    },
  },
  {
    files: ["console/**/*.{ts,tsx}"],
    plugins: { "react-hooks": reactHooks },
    rules: {
      "react-hooks/rules-of-hooks": "error",
      "react-hooks/exhaustive-deps": "error",
    },
  },
);
