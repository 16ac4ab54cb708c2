import { dirname } from "node:path";
import { ensureTestTool, type TestToolName } from "../../scripts/tools/index.js";

/** The absolute path of a real program. A missing one fails the test, and says what to install. */
export function tool(name: TestToolName): Promise<string> {
  return ensureTestTool(name, console.error);
}

/** The current Pulumi CLI, and the folders to put on PATH for the Kubernetes provider and the YAML language host. */
export async function fullPulumi(): Promise<{ pulumi: string; path: string[] }> {
  const pulumi = await tool("pulumi-current");
  const plugins = [await tool("pulumi-resource-kubernetes"), await tool("pulumi-language-yaml")];
  return { pulumi, path: plugins.map((plugin) => dirname(plugin)) };
}
