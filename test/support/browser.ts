// Chromium on the console. It reaches nothing but loopback, and notes whatever a page complains of.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { chromium, type Browser, type BrowserContextOptions, type Page } from "playwright-core";
import { tool } from "./tools.js";

export async function openBrowser() {
  const offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
  // Without a graphics card, Chromium would emulate one, which is slower than drawing without.
  const noGpu = ["--disable-gpu", "--disable-software-rasterizer"];
  return chromium.launch({ executablePath: await tool("chromium"), args: ["--disable-quic", offline, ...noGpu] });
}

/** A visitor with cookies of their own. With a token, they are signed in. */
export async function visit(browser: Browser, url: string, token?: string, options: BrowserContextOptions = {}) {
  // A turning icon has the page drawn sixty times a second, for as long as a test waits.
  const usual = { baseURL: url, viewport: { width: 1440, height: 900 }, reducedMotion: "reduce" } as const;
  const context = await browser.newContext({ ...usual, ...options });
  context.setDefaultTimeout(60_000);
  const complaints: string[] = [];
  context.on("weberror", (error) => complaints.push(error.error().message));
  context.on("dialog", (dialog) => void (complaints.push(`dialog: ${dialog.message()}`), dialog.dismiss()));
  context.on("request", (request) => new URL(request.url()).hostname !== "127.0.0.1" && complaints.push(request.url()));
  context.on("console", (message) => {
    // The browser also logs each answer that is an error, which a page may well expect.
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      complaints.push(message.text());
  });
  if (token) await context.request.post("/v1/sessions/browser", { headers: { authorization: `Bearer ${token}` } });
  return { context, page: await context.newPage(), complaints };
}

const axe = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** What axe finds on the page once it has loaded, and whether it is wider than the window. */
export async function flawsOf(page: Page) {
  await page.locator("h1").waitFor();
  await page.locator(".loading").first().waitFor({ state: "detached" });
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe);
  const found = await page.evaluate<{ id: string; nodes: { html: string }[] }[]>(
    "axe.run({ resultTypes: ['violations'] }).then((all) => all.violations)",
  );
  const flaws = [
    ...found.map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`),
    ...((await isTooWide(page)) ? ["too wide"] : []),
  ];
  return flaws.map((flaw) => `${page.url()} ${flaw}`);
}

export function isTooWide(page: Page) {
  return page.evaluate<boolean>("document.documentElement.scrollWidth > document.documentElement.clientWidth");
}
