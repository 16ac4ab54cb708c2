// The examples of the catalogue's most intricate programs, entered with the form's controls, and accepted by the program.
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { entryOf, optionFor } from "../../../console/form/value/entry.js";
import { isFixed, shapeOf, withoutRefs, type Schema } from "../../../console/form/value/schema.js";
import { exampleSecrets } from "../../quick/catalogue/bad-inputs.js";
import { press } from "../../support/console-forms.js";
import { consoleOnDesk } from "../../support/console.js";

const site = consoleOnDesk();

async function enter(page: Page, path: string, schema: Schema, value: unknown) {
  const named = (name: string) => page.locator(`[name=${JSON.stringify(name)}]`);
  const members = page.locator(`fieldset[data-field=${JSON.stringify(path)}] > .members`);
  const addRow = () => members.locator("> .value-rows > .actions button").click();
  const shape = shapeOf(schema);
  if (shape.kind === "text") return named(path).fill(String(value));
  if (shape.kind === "choice") return named(path).selectOption(JSON.stringify(value));
  if (shape.kind === "options") {
    const option = optionFor(shape.options, entryOf(value as never));
    await named(`kind of ${path}`).selectOption(String(option));
    return enter(page, path, shape.options[option], value);
  }

  // What is optional has to be added first, and what has a default starts with that.
  await members.waitFor();
  for (const opener of await members.locator("> .actions button").all()) await opener.click();
  const removers = members.locator("> .value-rows > .value-row > .button-place button");
  while ((await removers.count()) > 0) await removers.first().click();

  for (const [key, inner] of Object.entries(value)) {
    if (shape.kind === "list") {
      await addRow();
      await enter(page, `${path}.${key}`, shape.itemAt(Number(key)), inner);
    } else if (!shape.fields.has(key)) {
      await addRow();
      await page.locator(":focus").fill(key);
      await enter(page, `${path}.${key}`, shape.others, inner);
    } else if (!isFixed(shape, key)) await enter(page, `${path}.${key}`, shape.fields.get(key), inner);
  }
}

test.each(["manifest-install", "k0s-cluster", "ssh-bootstrap"])("%s", async (name) => {
  const { inputs, secrets, example } = await site.client.program(name);
  const page = await site.open(`/new?program=${name}`);
  await page.locator("[name=project]").fill("catalogue");
  await page.locator("[name=stack]").fill(name);
  await enter(page, "inputs", withoutRefs(inputs), example);
  const needed = exampleSecrets[name] ?? {};
  if (Object.keys(needed).length > 0) await enter(page, "secrets", withoutRefs(secrets), needed);
  await press(page, "Deploy");
  await page.getByRole("heading", { name: "New stack" }).waitFor({ state: "detached" });

  await site.desk.carryOut(page.url().split("/").at(-1));
  const stack = await site.client.stack(`catalogue/${name}`, { showSecrets: true });
  expect({ inputs: stack.inputs, secrets: stack.secrets }).toEqual({ inputs: example, secrets: needed });
});
