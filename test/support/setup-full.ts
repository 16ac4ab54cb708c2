import { ensureTestTools, allTools } from "../../scripts/tools/index.js";

export default function setup() {
  return ensureTestTools(allTools, console.error);
}
