// Where programs' code comes from: the `sources` of the settings file, and what the API says of each.
import { z } from "zod";
import { valueSourceSchema } from "../credentials/profiles.js";
import { timeSchema } from "../deployments/deployment.js";
import { jsonObjectSchema, nameSchema, refSchema, selectorSchema, textSchema } from "../deployments/request.js";
import { planShape } from "../rollouts/rollout.js";

/** The names of the two sources that are not in the list: the `programs` setting, and the catalogue. */
export const PROGRAMS_SOURCE = "programs";
export const CATALOGUE_SOURCE = "catalogue";

export function isBuiltInSource(name: string): boolean {
  return name === PROGRAMS_SOURCE || name === CATALOGUE_SOURCE;
}

/** In the syntax of `.gitignore`. A change to these alone makes no new version. */
const defaultIgnore: string[] = ["/README*", "/CHANGELOG*", "/LICENSE*", "/.github/", "/.gitea/", "/.gitlab-ci.yml"];

const stackChoice = {
  selector: selectorSchema.optional(),
  project: nameSchema.optional(),
};

const storedPlanSchema = z
  .strictObject(planShape)
  .omit({ operation: true, dryRun: true, stale: true, version: true, override: true })
  .extend({ ...stackChoice, promote: z.boolean().default(true) });

const reviewStackSchema = z.strictObject({
  project: nameSchema,
  program: nameSchema,
  inputs: jsonObjectSchema.default({}),
  secrets: z.record(z.string(), valueSourceSchema).default({}),
  profiles: z.array(nameSchema).default([]),
  pool: nameSchema.optional(),
});
export type ReviewStack = z.infer<typeof reviewStackSchema>;

const pullRequestsSchema = z.strictObject({
  forge: z.enum(["gitea", "github", "gitlab"]),
  /** The root of the forge's API. */
  api: z.url({ protocol: /^https?$/ }),
  repository: z.string().regex(/^[\w.-]+(\/[\w.-]+)+$/, "expected owner/name"),
  /** Default: the source's. */
  token: valueSourceSchema.optional(),
  ...stackChoice,
  /** How many stacks of each program are previewed. */
  sample: z.number().int().min(0).max(500).default(10),
  reviewStack: reviewStackSchema.optional(),
});
export type PullRequestSettings = z.infer<typeof pullRequestsSchema>;

const gitHubAppSchema = z.strictObject({
  /** The app's ID, or its client ID. */
  id: z.union([z.number().int().positive(), z.string().min(1)]),
  privateKey: valueSourceSchema,
});

const onlyForGit = ["ref", "token", "githubApp", "username", "sshKey", "knownHosts", "pullRequests"] as const;

export const codeSourceSchema = z
  .strictObject({
    name: nameSchema.refine((name) => !isBuiltInSource(name), "this name is taken by a source that is built in"),
    git: textSchema.regex(/^[^-\s]/, "expected a repository's URL or path").optional(),
    folder: textSchema.min(1).optional(),
    ref: refSchema.optional(),
    path: textSchema
      .refine((path) => !path.startsWith("/") && !path.split("/").includes(".."), "expected a folder in the source")
      .default("."),
    follow: z.boolean().default(false),
    pollSeconds: z.number().positive().max(86_400).default(60),
    ignore: z.array(z.string()).max(1000).default(defaultIgnore),
    token: valueSourceSchema.optional(),
    githubApp: gitHubAppSchema.optional(),
    username: z.string().min(1).optional(),
    sshKey: valueSourceSchema.optional(),
    knownHosts: valueSourceSchema.optional(),
    webhookSecret: valueSourceSchema.optional(),
    rollout: storedPlanSchema.optional(),
    pullRequests: pullRequestsSchema.optional(),
  })
  .superRefine((source, context) => {
    const refuse = (message: string, ...path: string[]): void => context.addIssue({ code: "custom", path, message });
    if (Boolean(source.git) === Boolean(source.folder)) refuse("give exactly one of git and folder");
    for (const field of onlyForGit) {
      if (source.folder && source[field]) refuse("goes with git, not with folder", field);
    }
    if (source.pullRequests && !source.pullRequests.token && !source.token && !source.githubApp) {
      refuse("is needed, to report on pull requests", "pullRequests", "token");
    }
    if (source.githubApp && source.token) refuse("cannot go with token", "githubApp");
    if (source.githubApp && !gitHubPlaceOf(source)) {
      refuse("needs an https URL of a repository in git, or pullRequests with the forge github", "githubApp");
    }
    if (source.rollout && source.follow) {
      refuse("cannot go with follow, which would give a stack new code ahead of its wave", "rollout");
    }
  });
export type CodeSource = z.infer<typeof codeSourceSchema>;

/** Where a source's GitHub App signs in. Without settings for pull requests, that follows from the repository's URL. */
export function gitHubPlaceOf({
  git = "",
  pullRequests,
}: {
  git?: string;
  pullRequests?: PullRequestSettings;
}): { api: string; repository: string } | undefined {
  if (pullRequests) {
    return pullRequests.forge === "github" ? { api: pullRequests.api, repository: pullRequests.repository } : undefined;
  }
  const [, host, repository] = /^https:\/\/([^/@]+)\/([^/]+\/[^/]+?)(?:\.git)?\/?$/.exec(git) ?? [];
  if (!host || !repository) return undefined;
  // GitHub's own hosts have the API under another name, and an Enterprise Server has it under a path.
  const isHosted = host === "github.com" || host.endsWith(".ghe.com");
  return { api: isHosted ? `https://api.${host}` : `https://${host}/api/v3`, repository };
}

export const sourceStatusSchema = z.object({
  name: z.string(),
  kind: z.enum(["git", "folder"]),
  location: z.string(),
  ref: z.string().nullable(),
  follow: z.boolean(),
  commit: z.string().nullable().describe("The last commit that was read"),
  syncedAt: timeSchema.nullable().describe("When it was last read"),
  error: z.string().nullable().describe("Why the last sync failed, or which of its programs cannot be loaded"),
  pullRequestError: z.string().nullable().describe("Why its pull requests could not be read or reported on"),
  programs: z.array(
    z.object({
      name: z.string(),
      latest: z.string().nullable(),
      current: z.string().nullable(),
      rolloutError: z.string().nullable().describe("Why the stored plan could not roll out its latest version"),
    }),
  ),
});
export type SourceStatus = z.infer<typeof sourceStatusSchema>;

export const syncResultSchema = sourceStatusSchema.extend({
  found: z
    .array(z.object({ program: z.string(), version: z.string(), name: z.string(), subject: z.string().nullable() }))
    .describe("The programs whose latest version this sync has changed. `name` is its tag, or its short ID"),
});
export type SyncResult = z.infer<typeof syncResultSchema>;

/** Takes the user name and password out of each HTTP URL in a text. */
export function withoutUrlCredentials(text: string): string {
  return text.replace(/(https?:\/\/)[^/\s]*@/g, "$1");
}
