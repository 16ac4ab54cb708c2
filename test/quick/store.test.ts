import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll } from "vitest";
import { storeSuite } from "../support/store-suite.js";
import { tempDir } from "../support/yard.js";

const dir = tempDir();
let count = 0;
afterAll(() => rmSync(dir, { recursive: true }));

storeSuite(async () => join(dir, `${++count}.db`));
