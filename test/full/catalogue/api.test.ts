import { afterAll, beforeAll, expect, test } from "vitest";
import { exampleSecrets, mistakes, withField } from "../../quick/catalogue/bad-inputs.js";
import { startYard, type Yard } from "../../support/yard.js";

let yard: Yard;
// No worker, so that nothing runs: an example's addresses are not the test's own.
beforeAll(async () => void (yard = await startYard({ workers: 0 })));
afterAll(() => yard?.stop());

test.each(Object.keys(exampleSecrets))(
  "the API takes the example of %s, and refuses each mistake by name",
  async (name) => {
    const { client } = yard;
    const { example } = await client.program(name);
    const request = { operation: "up", program: name, secrets: exampleSecrets[name] } as const;
    for (const { field, value, path } of mistakes.filter((mistake) => mistake.program === name)) {
      await expect(
        client.deploy(`bad/${name}`, { ...request, inputs: withField(example!, field, value) }),
      ).rejects.toMatchObject({
        status: 400,
        code: "invalid_inputs",
        issues: expect.arrayContaining([expect.objectContaining({ path })]),
      });
    }
    expect((await client.deployments({ project: "bad" })).items).toEqual([]);
    expect((await client.deploy(`examples/${name}`, { ...request, inputs: example! })).status).toBe("queued");
  },
);
