// Steps for the tests of the console's forms.
import type { Locator, Page } from "playwright-core";

export const field = (place: Page | Locator, label: string) => place.getByLabel(label, { exact: true });
export const group = (place: Page | Locator, name: string) => place.getByRole("group", { name, exact: true });
export const press = (place: Page | Locator, name: string) => place.getByRole("button", { name, exact: true }).click();

/** Waits for an error beside the control, and gives its text. */
export async function issueOf(control: Locator) {
  const about = control.page().locator(`[id="${await control.getAttribute("aria-describedby")}"]`);
  return about.locator(".issue").first().innerText();
}

export const hasFocus = (control: Locator) => control.and(control.page().locator(":focus")).waitFor();

/** The next request with this method reaches the service, and its answer is lost on the way back. */
export async function loseNextAnswer(page: Page, method: string) {
  let isLost = false;
  await page.route("**/v1/**", async (route) => {
    if (isLost || route.request().method() !== method) return route.fallback();
    isLost = true;
    await route.fetch();
    await route.abort("connectionreset");
  });
}

export const storedText = (page: Page) => page.evaluate<string>("JSON.stringify([sessionStorage, localStorage])");

/** Whether the browser draws dots in place of the control's text. */
export const isMasked = async (control: Locator) =>
  (await control.evaluate((element) => getComputedStyle(element).getPropertyValue("-webkit-text-security"))) === "disc";
