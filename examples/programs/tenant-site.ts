// A program that needs no cloud: each tenant gets a small web site in a folder on the worker.
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { defineProgram, z } from "stackyard";

interface FileState {
  path: string;
  text: string;
}

/** Pulumi serialises these functions into the state, so each gets what it needs by itself. */
const files: pulumi.dynamic.ResourceProvider<FileState, FileState> = {
  create({ path, text }) {
    const fs = process.getBuiltinModule("node:fs");
    fs.mkdirSync(process.getBuiltinModule("node:path").dirname(path), { recursive: true });
    fs.writeFileSync(path, text);
    return Promise.resolve({ id: path, outs: { path, text } });
  },
  read(id, state) {
    const fs = process.getBuiltinModule("node:fs");
    return Promise.resolve(
      fs.existsSync(id) ? { id, props: { ...state, path: id, text: fs.readFileSync(id, "utf8") } } : {},
    );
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
    return Promise.resolve(process.getBuiltinModule("node:fs").rmSync(id, { force: true }));
  },
};

class File extends pulumi.dynamic.Resource {
  constructor(name: string, state: FileState) {
    super(files, name, state, undefined, "site", "File");
  }
}

const html = (text: string): string => text.replace(/[<>&"']/g, (char) => `&#${char.charCodeAt(0)};`);

export default defineProgram({
  name: "tenant-site",
  description: "A small web site for one tenant, as files on the worker",
  inputs: z.object({
    title: z.string().min(1).describe("The tenant's name"),
    colour: z
      .string()
      .regex(/^(#[0-9a-f]{3,8}|[a-z]+)$/i, "expected a CSS colour name or #hex")
      .default("teal"),
  }),
  example: { title: "Acme", colour: "tomato" },
  run({ inputs: { title, colour }, project, stack }) {
    const folder = join(import.meta.dirname, "..", "sites", project, stack);
    new File("style", {
      path: join(folder, "style.css"),
      text: `body { margin: 0; font: 1.2rem system-ui; text-align: center }\nh1 { margin: 0; padding: 20vh 1em; color: white; background: ${colour} }\n`,
    });
    new File("page", {
      path: join(folder, "index.html"),
      text: `<!doctype html><meta charset="utf-8"><title>${html(title)}</title><link rel="stylesheet" href="style.css">
<h1>${html(title)}</h1><p>The stack <code>${html(`${project}/${stack}`)}</code>, deployed by Stackyard.</p>\n`,
    });
    return { page: join(folder, "index.html") };
  },
});
