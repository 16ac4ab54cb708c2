import { ensureTestTools, allTools } from "../../scripts/tools/index.js";
import { startVault } from "./vault.js";

export default async function setup() {
  await ensureTestTools(allTools, console.error);
  const vault = await startVault();
  process.env.TEST_VAULT_URL = vault.url;
  return vault.stop;
}
