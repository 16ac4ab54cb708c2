import { Option, type Command } from "@commander-js/extra-typings";
import { actionsOf, apiCommand, defaultCommand, options, type ApiFlags } from "./command.js";
import { csv, repeatable, seconds, timeOrAgo, wholeNumber, yes } from "./options.js";

const login = actionsOf(() => import("../commands/login.js"));
const tokens = actionsOf(() => import("../commands/tokens.js"));
const runAudit = actionsOf(() => import("../commands/audit.js"));

const create = options()
  .requiredOption(
    "--scope <list>",
    "what it may do: any of read, deploy, approve, secrets, admin, preview and signup",
    repeatable,
  )
  .option("--project <name>", "limit it to this project", repeatable)
  .option("--profile <name>", "limit it to this credential profile", repeatable)
  .option("-l, --selector <labels>", "limit it to the stacks with these labels")
  .option("-p, --program <name>", "for signup: a program whose inputs it may set", repeatable)
  .option("--new-stack-profile <name>", "for signup: a profile that each new stack gets", repeatable)
  .option("--new-stack-label <key=value>", "for signup: a label that each new stack gets", repeatable)
  .option("--service", "make a service account, which keeps working after you leave; for administrators")
  .option("--expires <time>", "how long it lasts, such as 90d (default: 30d)", seconds);

const removal = options(yes)
  .option("--hand-over [token]", "keep its scheduled work going, in your name or in this token's")
  .option("--dry-run", "only list the work that it would stop");

const audit = options(csv)
  .option("--actor <name>", "only by this person, token or CI rule")
  .option("--action <action>", "only this action, such as secret.read, or this group of them, such as token")
  .option("--target <target>", "only about this, such as shop/acme")
  .option("--project <name>", "only about this project's stacks")
  .addOption(new Option("--outcome <outcome>", "only with this outcome").choices(["allowed", "refused"] as const))
  .option("--since <time>", "only from this time, such as 7d, 2027-01-04 or 2027-01-04T08:00:00Z", timeOrAgo)
  .option("--until <time>", "only up to this time", timeOrAgo)
  .option("-n, --limit <count>", "how many entries to show", wholeNumber, 50)
  .option("--all", "show every entry that matches");

export type CreateFlags = ApiFlags<[typeof create]>;
export type RemovalFlags = ApiFlags<[typeof removal]>;
export type AuditFlags = ApiFlags<[typeof audit]>;

export function declareIdentityCommands(program: Command): void {
  program.commandsGroup("Identity:");
  apiCommand(program, "login [url]")
    .description("sign in with your browser")
    .option("--no-browser", "only print the address to sign in at")
    .action(login("login"));
  apiCommand(program, "logout").description("end your session").action(login("logout"));
  apiCommand(program, "whoami").description("show your name and rights").action(login("whoami"));
  apiCommand(program, "ci-token")
    .description("print a short-lived token for this CI job")
    .option("--audience <text>", "on GitHub: the audience of the job's OIDC token (default: the API's URL)")
    .action(login("ciToken"));

  const token = program.command("token").description("create, list and revoke tokens");
  defaultCommand(token, "list", csv)
    .description("list your tokens, or everyone's for an administrator")
    .addOption(
      new Option("--kind <kind>", "which kind to list (default: token)").choices(["token", "session", "job"] as const),
    )
    .option("--ended", "include those that were revoked or have expired")
    .action(tokens("list"));
  apiCommand(token, "create <name>", create).description("create a token, and print it").action(tokens("create"));
  apiCommand(token, "revoke <id>", removal).description("revoke a token or a session").action(tokens("revoke"));

  const people = program.command("people").description("list and remove people");
  defaultCommand(people, "list", csv).description("list those who have signed in").action(tokens("people"));
  apiCommand(people, "remove <id>", removal)
    .description("end a person's sessions, tokens and pending work")
    .action(tokens("removePerson"));

  apiCommand(program, "audit", audit).description("show who did what, newest first").action(runAudit("audit"));
  apiCommand(program, "signing-keys")
    .description("list the keys that sign runs' tokens for clouds")
    .option("--rotate", "switch to the next key early")
    .option("--revoke", "after a leak: replace every key at once, which fails the runs in progress")
    .action(tokens("signingKeys"));
}
