// The settings that say who may call the API.
import { z } from "zod";
import { valueSourceSchema } from "../credentials/profiles.js";
import {
  atMostEntries,
  labelKeySchema,
  labelValueSchema,
  nameSchema,
  selectorSchema,
  textSchema,
} from "../deployments/request.js";
import { limits } from "../limits.js";
import { roles, scopes, type Grant, type Scope } from "./grants.js";

const names = z.array(nameSchema).max(limits.entries);

/** The fields of a `Grant`. */
export const grantShape = {
  scopes: z.array(z.enum(scopes)).min(1).max(limits.entries),
  projects: names.optional(),
  profiles: names.optional(),
  selector: selectorSchema.optional(),
  programs: names.optional().describe("For the scope `signup`: the programs whose inputs it may set"),
  newStacks: z
    .strictObject({
      profiles: names.optional(),
      labels: z
        .record(labelKeySchema, labelValueSchema)
        .refine(...atMostEntries(limits.labels))
        .optional(),
    })
    .optional()
    .describe("For the scope `signup`: what a stack gets when it is made"),
};

/** Checks the fields that go with the scope `signup`. It is meant for `superRefine`. */
export function checkGrant(grant: Grant, context: z.RefinementCtx): void {
  const fault = (field: string, message: string): void => context.addIssue({ code: "custom", path: [field], message });
  const isForSignup = grant.scopes.includes("signup");
  const deploys = grant.scopes.includes("deploy");
  if (isForSignup && !deploys && !grant.programs?.length) fault("programs", "the scope signup needs a list of them");
  for (const field of ["programs", "newStacks"] as const) {
    if (grant[field] && (!isForSignup || deploys)) fault(field, "goes with the scope signup, and limits no other");
  }
}

export const adminScopes: readonly Scope[] = roles.admin;

function isSafeUrl(text: string): boolean {
  const url = URL.parse(text);
  return url?.protocol === "https:" || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url?.hostname ?? "");
}

/** For a URL to which keys or tokens are sent. */
export const safeUrlSchema = z
  .url({ protocol: /^https?$/ })
  .max(500)
  .refine(isSafeUrl, "must be https, unless it is on loopback");

const groupRuleSchema = z
  .strictObject({
    group: textSchema.min(1).max(500),
    role: z.enum(Object.keys(roles) as (keyof typeof roles)[]),
    projects: grantShape.projects,
    profiles: grantShape.profiles,
    selector: grantShape.selector,
  })
  .transform(({ role, ...rule }): GroupRule => ({ ...rule, scopes: roles[role] }));

export interface GroupRule extends Grant {
  group: string;
}

const claimName = z.string().min(1).max(500);
/** Stackyard sets these itself, or relies on their defaults. */
const ownParameters = /^(client_id|redirect_uri|response_(type|mode)|scope|state|nonce|code_challenge(_method)?)$/;

export const signInSchema = z.strictObject({
  issuer: safeUrlSchema,
  clientId: z.string().min(1),
  /** Absent for a public client. */
  clientSecret: valueSourceSchema.optional(),
  scopes: z.array(z.string().regex(/^\S+$/, "one scope to an entry")).default(["profile", "email"]),
  /** The groups of several claims are put together. */
  groupsClaim: z
    .union(
      [claimName.transform((name) => [name]), z.array(claimName).min(1).max(10)],
      "must be a name or a list of names",
    )
    .prefault("groups"),
  /** Added to the address at which a browser signs in, such as AD FS's `resource`. */
  parameters: z
    .record(z.string().min(1).max(100), z.string().max(500))
    .refine(...atMostEntries(20))
    .superRefine((parameters, context) => {
      for (const name of Object.keys(parameters).filter((given) => ownParameters.test(given))) {
        context.addIssue({ code: "custom", path: [name], message: "is set by Stackyard" });
      }
    })
    .optional(),
  sessionHours: z.number().positive().max(720).default(12),
  rules: z.array(groupRuleSchema).min(1).max(limits.entries),
});
export type SignIn = z.infer<typeof signInSchema>;

/** Anyone can get a token from these issuers, and a name can pass to a stranger. So a rule must match an ID. */
const idClaims: Record<string, string[]> = {
  "token.actions.githubusercontent.com": ["repository_id", "repository_owner_id", "enterprise_id"],
  "gitlab.com": ["project_id", "namespace_id", "job_project_id", "job_namespace_id"],
};

/** GitHub and GitLab send IDs and flags as text, but YAML reads `74` and `true` as a number and a boolean. */
const claimValue = z.union([z.string().min(1), z.int(), z.boolean()]).transform(String);

export const ciRuleSchema = z
  .strictObject({
    name: nameSchema,
    issuer: safeUrlSchema,
    /** Default: `publicUrl`. */
    audience: z.string().min(1).optional(),
    claims: z.record(z.string(), z.union([claimValue, z.array(claimValue).min(1)])),
    minutes: z.number().positive().max(720).default(60),
    ...grantShape,
  })
  .superRefine(checkGrant)
  .superRefine(({ issuer, claims }, context) => {
    const fault = (message: string): void => context.addIssue({ code: "custom", path: ["claims"], message });
    const named = Object.keys(claims).filter((claim) => claim !== "iss" && claim !== "aud");
    const ids = idClaims[URL.parse(issuer)?.hostname ?? ""];
    if (named.length === 0) fault("name at least one claim, or the rule lets in every job of this issuer");
    else if (ids && !ids.some((id) => named.includes(id)))
      fault(`must have ${ids.join(" or ")}, as names can be reused`);
  });
export type CiRule = z.infer<typeof ciRuleSchema>;

export const tokenSettingSchema = z
  .strictObject({ name: nameSchema, token: valueSourceSchema, ...grantShape })
  .superRefine(checkGrant);

/** What an API publishes for the workers, besides its tokens. */
export interface AccessRules {
  /** The provider that people sign in with. */
  issuer?: string;
  groups: GroupRule[];
  ci: (Grant & { name: string })[];
}

/** A token of the settings, as an API publishes it. */
export type ListedToken = Grant & { kind: "token"; name: string };
