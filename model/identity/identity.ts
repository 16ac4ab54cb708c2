// Callers, tokens and people, as the API shows them.
import { z } from "zod";
import { timeSchema } from "../deployments/deployment.js";
import { idSchema, nameSchema } from "../deployments/request.js";
import { checkGrant, grantShape } from "./settings.js";

/** Looser than `grantShape`, since combining a token's grant with its maker's can exceed the limits on a request. */
const grantSchema = z.object({
  scopes: z.array(z.string()).readonly(),
  projects: z.array(z.string()).optional(),
  profiles: z.array(z.string()).optional(),
  selector: z.string().optional(),
  programs: z.array(z.string()).optional(),
  newStacks: grantShape.newStacks,
});

export const callerSchema = z.object({
  kind: z.enum(["token", "person", "job", "system"]),
  name: z.string(),
  tokenId: z.string().nullable().describe("Null for a token of the settings file"),
  owner: z.string().describe("Who answers for it: a person, a CI rule or a token"),
});

export const meSchema = callerSchema.extend({
  scopes: z.array(z.string()).describe("Those that it has on at least some stacks"),
  grants: z.array(grantSchema).describe("It may do what any one of these allows"),
  expiresAt: timeSchema.nullable(),
});
export type Me = z.infer<typeof meSchema>;

export const tokenRequestSchema = z
  .strictObject({
    name: nameSchema,
    ...grantShape,
    service: z
      .boolean()
      .optional()
      .describe("A service account keeps its rights when its maker is gone. Needs the scope admin"),
    expiresAt: z.iso.datetime({ offset: true }).optional().describe("Default: in 30 days"),
  })
  .superRefine(checkGrant);
export type TokenRequest = z.infer<typeof tokenRequestSchema>;

export const tokenKinds = ["token", "session", "job"] as const;

export const tokenSchema = grantSchema.extend({
  id: z.string(),
  kind: z.enum(tokenKinds),
  name: z.string(),
  owner: z.string(),
  service: z.boolean(),
  createdBy: z.string(),
  createdAt: timeSchema,
  expiresAt: timeSchema,
  lastUsedAt: timeSchema.nullable().describe("To the minute"),
  revokedAt: timeSchema.nullable(),
  status: z
    .enum(["active", "expired", "revoked", "suspended"])
    .describe("`suspended`: whoever it has its rights from has lost them. It works again if they get them back"),
  statusReason: z.string().nullable().describe("Why it is suspended"),
  grants: z
    .array(grantSchema)
    .describe("What it may do now, within the rights of its maker. Empty unless it is active"),
});
export type Token = z.infer<typeof tokenSchema>;

export const newTokenSchema = tokenSchema.extend({
  token: z.string().describe("It is shown this once"),
  warning: z.string().optional(),
});
export type NewToken = z.infer<typeof newTokenSchema>;

export const personSchema = z.object({
  id: z.string(),
  name: z.string(),
  issuer: z.string(),
  subject: z.string(),
  groups: z.array(z.string()).describe("As of the last sign-in"),
  signedInAt: timeSchema,
});
export type Person = z.infer<typeof personSchema>;

export const workSchema = z.object({
  kind: z.enum(["drift", "expiry", "stale", "rollout", "deployment"]),
  target: z.string().describe("The stack of a drift check, an expiry or `onStale`, and else its own ID"),
  canHandOver: z.boolean().describe("A deployment that was asked for by hand is not handed over"),
});
/** Something that acts later on behalf of a person or a token, and stops when they are removed. */
export type Work = z.infer<typeof workSchema>;

export const tokenWorkSchema = z.object({
  items: z.array(workSchema),
  next: z.null(),
  tokens: z.array(z.string()).describe("The names of the tokens that are revoked with it"),
});
export type TokenWork = z.infer<typeof tokenWorkSchema>;

export const removalSchema = z.strictObject({
  handOverTo: idSchema
    .optional()
    .describe("`me`, or the ID of a token that the caller manages. The work goes on in that name"),
});
export type Removal = z.infer<typeof removalSchema>;

const afterRemovalShape = { stopped: z.array(workSchema), handedOver: z.array(workSchema) };
export const revokedTokenSchema = tokenSchema.extend(afterRemovalShape);
export type RevokedToken = z.infer<typeof revokedTokenSchema>;
export const removedPersonSchema = personSchema.extend(afterRemovalShape);
export type RemovedPerson = z.infer<typeof removedPersonSchema>;

export const signInMethodsSchema = z.object({
  provider: z.boolean().describe("People can sign in with an OpenID provider"),
  publicUrl: z.string().nullable(),
});
export type SignInMethods = z.infer<typeof signInMethodsSchema>;

export const signingKeySchema = z.object({
  id: z.string(),
  status: z
    .enum(["next", "signing", "retired"])
    .describe("A retired key is published until its last token has expired"),
  createdAt: timeSchema,
  signsFrom: timeSchema,
});
export type SigningKey = z.infer<typeof signingKeySchema>;
