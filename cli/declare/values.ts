// The options that give secrets and config, which several commands take.
import { Option } from "@commander-js/extra-typings";
import { repeatable } from "./shared.js";

export const valueOptions = {
  secrets: new Option("--secrets <file>", "secrets from a YAML, JSON or KEY=value file; - is stdin"),
  secretEnv: new Option("--secret-env <name[=VAR]>", "one secret from an environment variable").argParser(repeatable),
  secretFile: new Option("--secret-file <name=file>", "one secret from a whole file; - is stdin").argParser(repeatable),
  config: new Option("-c, --config <key=value>", "Pulumi config; null deletes").argParser(repeatable),
  secretConfig: new Option("--secret-config <file>", "secret Pulumi config from a file; - is stdin"),
  path: new Option("--path", "config keys are paths, such as limits.seats, and a mapping keeps its other keys"),
  profile: new Option("--profile <name>", "a credential profile; given, they replace the stack's").argParser(
    repeatable,
  ),
};
