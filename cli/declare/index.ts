// Declares the commands. Each loads its code only when it runs, so that the small ones start quickly.
import { Command } from "@commander-js/extra-typings";
import { version } from "../../server/version.js";
import { declareDeployCommands } from "./deploy.js";
import { declareFleetCommands } from "./fleet.js";
import { declareIdentityCommands } from "./identity.js";
import { declareInspectCommands } from "./inspect.js";
import { declareServiceCommands } from "./service.js";
import { declareStateCommands } from "./state.js";
import { declareVersionCommands } from "./versions.js";

export function declareProgram(): Command {
  const program = new Command("stackyard")
    .description("Runs Pulumi stacks on request, on Temporal.")
    .version(version, "-V, --version", "print Stackyard's version")
    // The flag above counts only before the command's name, so that a command can have a --version of its own.
    .enablePositionalOptions()
    .showHelpAfterError("Add --help to see how to use it.")
    .exitOverride();
  declareDeployCommands(program);
  declareInspectCommands(program);
  declareStateCommands(program);
  declareFleetCommands(program);
  declareVersionCommands(program);
  declareIdentityCommands(program);
  declareServiceCommands(program);
  return program;
}
