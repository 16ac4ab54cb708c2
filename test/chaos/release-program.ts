// The program of the chaos run's releases. It has no resources: its hook's notes show what was started, and how often.
import { defineProgram, z } from "stackyard";

const migrate = `
  const fs = require("node:fs");
  const { cloud, tag, hookMs } = JSON.parse(fs.readFileSync(process.env.STACKYARD_INPUTS_FILE, "utf8"));
  const start = { stack: process.env.STACKYARD_STACK, deployment: process.env.STACKYARD_DEPLOYMENT, tag };
  fs.appendFileSync(cloud + "/hooks.jsonl", JSON.stringify(start) + "\\n");
  setTimeout(() => {}, hookMs);
`;

export default defineProgram({
  name: "release",
  inputs: z.object({ cloud: z.string(), health: z.string(), tag: z.string(), hookMs: z.number() }),
  hooks: [{ name: "migrate", when: "before-up", run: ["node", "-e", migrate] }],
  checks: [{ name: "answers", http: "${outputs.url}", intervalSeconds: 1 }],
  run: ({ inputs, stack }) => ({ url: `${inputs.health}/${inputs.tag}/${stack}` }),
});
