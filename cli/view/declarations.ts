// The hooks and checks that a version declares.
import type { Check } from "../../model/checks/check.js";
import type { Hook } from "../../model/hooks/hook.js";
import { describeCommand } from "../../model/runs/command.js";
import type { Declarations } from "../../model/versions/declarations.js";
import { indent, table } from "./text.js";

export function declarationLines({ hooks, checks }: Declarations): string[] {
  const hookRows = hooks.map((hook) => [hook.name, hook.when, describeCommand(hook.run), describeTraits(hook)]);
  const checkRows = checks.map((check) => [check.name, `every ${check.intervalSeconds} s`, describeCheck(check)]);
  return [...section("Hooks:", hookRows), ...section("Checks:", checkRows)];
}

function section(title: string, rows: string[][]): string[] {
  return rows.length === 0 ? [] : ["", title, ...indent(table(rows))];
}

function describeTraits({ timeoutSeconds, repeatable, onlyOnVersionChange }: Hook): string {
  const traits = [`at most ${timeoutSeconds} s`];
  if (repeatable) traits.push("repeatable");
  if (onlyOnVersionChange) traits.push("only when the version changes");
  return traits.join(", ");
}

function describeCheck({ http, run, query = "", min, max }: Check): string {
  if (http !== undefined) return `GET ${http}`;
  if (run !== undefined) return describeCommand(run);
  const bounds = [min !== undefined && `at least ${min}`, max !== undefined && `at most ${max}`];
  return `${query.trim().replace(/\s+/g, " ")} is ${bounds.filter(Boolean).join(" and ")}`;
}
