// What forms keep through a reload. It is in the tab's session storage, belongs to one caller, and never holds a secret.
const PREFIX = "form ";
const CALLER = "caller";

export function readKept<T>(name: string): T | undefined {
  try {
    const text = sessionStorage.getItem(PREFIX + name);
    return text === null ? undefined : (JSON.parse(text) as T);
  } catch {
    return undefined;
  }
}

/** Undefined removes what was kept. */
export function keep(name: string, value: unknown): void {
  try {
    // The old value goes first, so that it is not restored if the new one does not fit.
    sessionStorage.removeItem(PREFIX + name);
    if (value !== undefined) sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    // The storage is full or switched off. The form still works, but starts empty after a reload.
  }
}

/** Drops all that was kept, unless it was kept for this caller. */
export function keepOnlyFor(caller: string): void {
  const earlier = readKept<string>(CALLER);
  if (earlier === caller) return;
  const names = earlier === undefined ? [] : Object.keys(sessionStorage).filter((name) => name.startsWith(PREFIX));
  for (const name of names) sessionStorage.removeItem(name);
  keep(CALLER, caller);
}
