// A program that needs no cloud: each tenant gets a small web site in a folder on the worker.
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { defineProgram, z } from "stackyard";

interface FileState {
  path: string;
  text: string;
}

/** Pulumi copies these functions into the state, so a change to them updates every tenant's files. */
const files: pulumi.dynamic.ResourceProvider<FileState, FileState> = {
  create({ path, text }) {
    const fs = process.getBuiltinModule("node:fs");
    fs.mkdirSync(process.getBuiltinModule("node:path").dirname(path), { recursive: true });
    fs.writeFileSync(path, text);
    return Promise.resolve({ id: path, outs: { path, text } });
  },
  read(id, state) {
    const fs = process.getBuiltinModule("node:fs");
    // An answer with no ID tells Pulumi that the resource is gone.
    if (!fs.existsSync(id)) return Promise.resolve({});
    const text = fs.readFileSync(id, "utf8");
    return Promise.resolve({ id, props: { ...state, path: id, text } });
  },
  diff(_id, old, { path, text }) {
    return Promise.resolve({
      changes: old.path !== path || old.text !== text,
      replaces: old.path === path ? [] : ["path"],
    });
  },
  update(id, _old, { path, text }) {
    process.getBuiltinModule("node:fs").writeFileSync(id, text);
    return Promise.resolve({ outs: { path, text } });
  },
  delete(id) {
    process.getBuiltinModule("node:fs").rmSync(id, { force: true });
    return Promise.resolve();
  },
};

class File extends pulumi.dynamic.Resource {
  constructor(name: string, state: FileState) {
    super(files, name, state, undefined, "site", "File");
  }
}

function escapeHtml(text: string): string {
  return text.replace(/[<>&"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

function styleSheet(colour: string): string {
  return `body { margin: 0; font: 1.2rem system-ui; text-align: center }
h1 { margin: 0; padding: 20vh 1em; color: white; background: ${colour} }
`;
}

function homePage(title: string, stackId: string): string {
  return `<!doctype html><meta charset="utf-8"><title>${escapeHtml(title)}</title><link rel="stylesheet" href="style.css">
<h1>${escapeHtml(title)}</h1><p>The stack <code>${escapeHtml(stackId)}</code>, deployed by Stackyard.</p>
`;
}

export default defineProgram({
  name: "tenant-site",
  description: "A small web site for one tenant, as files on the worker",
  inputs: z.object({
    title: z.string().min(1).describe("The tenant's name"),
    colour: z
      .string()
      .regex(/^(#[0-9a-f]{3,8}|[a-z]+)$/i, "expected a CSS colour name or #hex")
      .default("teal"),
    sites: z
      .string()
      .optional()
      .describe("The folder for all tenants' sites. Default: beside the programs folder. Code from git needs one"),
  }),
  example: { title: "Acme", colour: "tomato" },
  run({ inputs: { title, colour, sites }, project, stack }) {
    const folder = join(sites ?? join(import.meta.dirname, "..", "sites"), project, stack);
    const page = join(folder, "index.html");
    new File("style", { path: join(folder, "style.css"), text: styleSheet(colour) });
    new File("page", { path: page, text: homePage(title, `${project}/${stack}`) });
    return { page };
  },
});
