// For the console's tests: one service and one browser for a file, and the steps that such tests share.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { Stackyard } from "../../client/sdk/index.js";
import { flawsOf, isTooWide, openBrowser, visit } from "./browser.js";
import { openDesk, type Desk } from "./desk.js";
import { startYard, type Yard, type YardOptions } from "./yard.js";

export const MARKUP = `<img src=x onerror="alert(1)"><script>alert(2)</script>`;

const widths = { wide: { width: 1440, height: 900 }, phone: { width: 390, height: 844 } };
export const phone = { viewport: widths.phone, hasTouch: true, isMobile: true, colorScheme: "dark" } as const;

interface Site {
  url: string;
  /** The administrator's. */
  token: string;
  stop: () => Promise<unknown>;
}

/** Starts the site before the file's tests. A test fails if one of its pages has thrown or logged an error. */
export function browsing(start: () => Promise<Site>) {
  let site: Site;
  let browser: Browser;
  const visits: Awaited<ReturnType<typeof visit>>[] = [];
  beforeAll(async () => {
    const starts = [start().then((started) => (site = started)), openBrowser().then((opened) => (browser = opened))];
    // Whichever has started is stopped again, even if the other has failed.
    await Promise.allSettled(starts);
    await Promise.all(starts);
  });
  afterEach(async () => {
    const ended = visits.splice(0);
    await Promise.all(ended.map(({ context }) => context.close()));
    expect(ended.flatMap(({ complaints }) => complaints)).toEqual([]);
  });
  afterAll(async () => {
    await browser?.close();
    await site?.stop();
  });
  return {
    visits,
    /** Opens a page as a new visitor: the administrator, the holder of `token`, or with null somebody not signed in. */
    async open(path: string, token: string | null = site.token, options: BrowserContextOptions = {}) {
      const visitor = await visit(browser, site.url, token, options);
      visits.push(visitor);
      await visitor.page.goto(path);
      return visitor.page;
    },
  };
}

/**
 * The console on the real API and store, in the test's own process. It starts in a second, and a test takes deployments
 * through their life with the desk. Use it unless the test needs Temporal or Pulumi. It takes what `openDesk` takes.
 */
export function consoleOnDesk(...options: Parameters<typeof openDesk>) {
  const site = {} as { desk: Desk; client: Stackyard; url: string };
  const visitors = browsing(async () => {
    site.desk = await openDesk(...options);
    site.url = await site.desk.app.listen({ host: "127.0.0.1", port: 0 });
    site.client = new Stackyard({ url: site.url, token: "admin" });
    return { url: site.url, token: "admin", stop: () => site.desk.close() };
  });
  return Object.assign(site, visitors);
}

/** The console on a whole yard. A function gives options that take some work, such as a repository to deploy from. */
export function consoleOnYard(options: YardOptions | (() => YardOptions | Promise<YardOptions>) = {}) {
  const site = {} as { yard: Yard; client: Stackyard; url: string };
  const visitors = browsing(async () => {
    const yard = await startYard(typeof options === "function" ? await options() : options);
    Object.assign(site, { yard, client: yard.client, url: yard.env.STACKYARD_URL });
    return { url: site.url, token: yard.env.STACKYARD_TOKEN, stop: yard.stop };
  });
  return Object.assign(site, visitors);
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

/** A button of the open dialog. */
export const confirm = (page: Page, name: string) =>
  page.getByRole("dialog").getByRole("button", { name, exact: true });

export const shows = (page: Page, text: string | RegExp) =>
  page.getByText(text).filter({ visible: true }).first().waitFor();

/** Waits for the status beside the page's title. */
export const hasStatus = (page: Page, status: string) =>
  page.locator(".page-head").getByText(status, { exact: true }).waitFor();

/**
 * Checks the page as it is now with axe, and that it fits a wide window and a phone. With TEST_SCREENSHOTS=FOLDER it
 * also saves the page there under `name`, at both widths and in both themes.
 */
export async function expectNoFlaws(page: Page, name = new URL(page.url()).pathname) {
  const flaws = await flawsOf(page);
  const own = page.viewportSize();
  for (const [width, size] of Object.entries(widths)) {
    await page.setViewportSize(size);
    // A table arranges its columns anew with the next frame.
    await page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))");
    if (await isTooWide(page)) flaws.push(`${page.url()} is too wide for the window "${width}"`);
    if (process.env.TEST_SCREENSHOTS) await saveScreenshots(page, process.env.TEST_SCREENSHOTS, `${name} ${width}`);
  }
  await page.setViewportSize(own);
  expect(flaws).toEqual([]);
}

async function saveScreenshots(page: Page, folder: string, name: string) {
  mkdirSync(folder, { recursive: true });
  const isDark = await page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches");
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const file = `${name} ${colorScheme}`.match(/\w+/g).join("-");
    await page.screenshot({ path: join(folder, `${file}.png`), fullPage: true, caret: "initial" });
  }
  await page.emulateMedia({ colorScheme: isDark ? "dark" : "light" });
}
