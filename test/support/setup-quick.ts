import { ensureTestTools, quickTools } from "../../scripts/tools/index.js";

export default function setup() {
  return ensureTestTools(quickTools, console.error);
}
