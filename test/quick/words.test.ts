// The service's sentences are read in the console, the CLI and the SDK alike. Only the CLI may speak of its own flags.
import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { describe, expect, test } from "vitest";
import { fullNameOf } from "../../cli/declare/command.js";
import { declareProgram } from "../../cli/declare/index.js";
import { adviceOnFailure, adviceTable } from "../../cli/view/advice.js";
import type { Deployment } from "../../model/deployments/deployment.js";
import { root } from "../support/service.js";

const withInner = (command: CommandUnknownOpts): CommandUnknownOpts[] => [
  command,
  ...command.commands.flatMap(withInner),
];
const commands = declareProgram().commands.flatMap(withInner);
const flags = new Set(commands.flatMap(({ options }) => options.map(({ long }) => long)));
const flagsIn = (text: string) => text.match(/(?<![\w-])--[a-z][a-z-]*/g) ?? [];

describe("the service's sentences", () => {
  const folders = ["activities", "api", "engine", "model", "programs", "service", "state", "workflows"];
  /** What these files say is read only in a terminal, or in a pull request's comment. */
  const exempt = ["api/routes/plain-pulumi.ts", "model/pull-requests/pull-request.ts"];
  const ownCommand = new RegExp(`(^|[\`\\s])stackyard (${commands.map(fullNameOf).join("|")})\\b`);

  /** The API's reference is written for programmers, and may name whatever they need. */
  const isReference = (node: ts.Node) =>
    (ts.isCallExpression(node.parent) && node.parent.expression.getText().endsWith(".describe")) ||
    (ts.isPropertyAssignment(node) && ["summary", "description"].includes(node.name.getText()));

  function textsIn(node: ts.Node): string[] {
    if (ts.isStringLiteralLike(node)) return [node.text];
    const own = ts.isTemplateExpression(node)
      ? [[node.head, ...node.templateSpans.map(({ literal }) => literal)].map(({ text }) => text).join("X")]
      : [];
    ts.forEachChild(node, (child) => void (isReference(child) || own.push(...textsIn(child))));
    return own;
  }

  function namesTheCli(text: string) {
    // Advice to run another tool, such as `pulumi`, comes with that tool's flags.
    const prose = text.replace(/`(?!stackyard|--)[a-z]+ [^`]*`/g, "");
    const isSentence = /[a-z]+ [a-z]+/.test(prose);
    return isSentence && (ownCommand.test(prose) || flagsIn(prose).some((flag) => flags.has(flag)));
  }

  test("name no flag or command of the CLI", () => {
    const files = folders
      .flatMap((folder) => readdirSync(join(root, folder), { recursive: true }).map((file) => `${folder}/${file}`))
      .filter((file) => file.endsWith(".ts") && !exempt.includes(file));
    const texts = files.flatMap((file) => {
      const source = ts.createSourceFile(file, readFileSync(join(root, file), "utf8"), ts.ScriptTarget.Latest, true);
      return textsIn(source).map((text) => ({ file, text }));
    });
    expect(texts).toContainEqual({ file: "model/errors.ts", text: "Cancelled on request." });
    expect(texts.filter(({ text }) => namesTheCli(text))).toEqual([]);
  });

  test("would be caught if they did", () => {
    const texts = ["Name it with --to.", "`stackyard orphans` lists them.", "Run `pulumi stack rm --force` first."];
    expect(texts.map(namesTheCli)).toEqual([true, true, false]);
  });
});

describe("the CLI's advice", () => {
  test("names only commands and flags that exist", () => {
    const named = (name: string) => commands.find((command) => fullNameOf(command) === name);
    for (const { commands: names = [], text } of adviceTable) {
      const [, quoted, rest = ""] = /`stackyard ([a-z]+(?: [a-z]+)?)([^`]*)`/.exec(text) ?? [];
      for (const name of [...names, ...(quoted ? [quoted] : [])]) expect(named(name), text).toBeDefined();
      const takers = quoted && flagsIn(rest).length > 0 ? [quoted] : names;
      const offered = takers.length > 0 ? takers.flatMap((name) => withInner(named(name)!)) : commands;
      const longs = offered.flatMap(({ options }) => options.map(({ long }) => long));
      expect(longs, text).toEqual(expect.arrayContaining(flagsIn(text)));
    }
  });

  test("fits what the deployment was asked to do, and names its stack", () => {
    const on = (code: string, operation: string, request: object = {}) =>
      adviceOnFailure({ project: "shop", stack: "acme", operation, request, error: { code } } as Deployment).join(" ");
    expect(on("locked", "up")).toContain("`stackyard unlock shop/acme`");
    expect(on("edit_refused", "edit-state", { restoreVersion: 3 })).toContain("--allow-deletes");
    expect(on("edit_refused", "edit-state", { edits: [{ action: "remove" }] })).toContain("--dependents");
    expect(on("edit_refused", "edit-state", { edits: [{ action: "rename" }] })).not.toContain("--");
    expect(on("has_dependents", "move-state")).toContain("--together");
    expect(on("has_dependents", "destroy")).not.toContain("--together");
  });
});

describe("the CLI's help", () => {
  const options = commands.flatMap((command) => command.options.map((option) => ({ command, option })));

  test("explains every flag", () => {
    const bare = options.filter(({ option }) => !option.description);
    expect(bare.map(({ command, option }) => `${fullNameOf(command)} ${option.long}`)).toEqual([]);
  });

  test("has one meaning for -l", () => {
    const longs = options.filter(({ option }) => option.short === "-l").map(({ option }) => option.long);
    expect(new Set(longs)).toEqual(new Set(["--selector"]));
  });

  test("of rollout shows its subcommands, and the flags that it takes without one", () => {
    const rollout = commands.find((command) => fullNameOf(command) === "rollout")!;
    let help = "";
    rollout.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    for (const part of ["pause", "--selector", "--waves", "--dry-run"]) expect(help).toContain(part);
  });
});
