import { z } from "zod";
import { defineProgram } from "../../programs/define.js";
import { endpointShape, privateKey, stepsShape } from "../components/ssh/schema.js";

export default defineProgram({
  name: "ssh-bootstrap",
  description: "Copies files to a host and runs scripts on it, in order, over SSH",
  inputs: z.object({
    ...endpointShape,
    bastion: z.object(endpointShape).optional().describe("A jump host, which takes the same private key"),
    ...stepsShape,
    steps: stepsShape.steps.min(1),
  }),
  secrets: z.object({
    privateKey: privateKey.describe("The SSH key to log in with"),
    passphrase: z.string().min(1).optional().describe("The key's passphrase, if it has one"),
  }),
  example: {
    host: "203.0.113.10",
    user: "deploy",
    hostKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA",
    steps: [
      { name: "install", sudo: true, unless: "command -v nginx", run: "apt-get update\napt-get install -y nginx" },
      { name: "page", sudo: true, copy: { to: "/var/www/html/index.html", content: "<h1>Hello</h1>\n" } },
      { name: "check", run: "systemctl is-active nginx" },
    ],
  },
  plugins: ["command"],
  async run({ inputs, secrets }) {
    const { SshSteps } = await import("../components/ssh/index.js");
    const { privateKey, passphrase } = secrets;
    return { stdout: new SshSteps("step", { ...inputs, privateKey, passphrase }).stdout };
  },
});
