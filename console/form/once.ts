// Gives a form its idempotency key. The same content gets the same key until the server has answered it, so a form that is
// sent again after a lost answer, or after a reload, acts once.
import { keep, readKept } from "./tab-storage.js";

/** Gives the key of a change that must act once, as in `move.mutateAsync({ request, ...once() })`. */
export type Once = () => { idempotencyKey: string };

type Unanswered = [content: string, key: string][];

const STORED_AS = "unanswered";
const MOST_UNANSWERED = 20;

/** Also held here, for a browser whose storage is full or switched off. */
let unanswered: Unanswered | undefined;

function readUnanswered(): Unanswered {
  return unanswered ?? readKept<Unanswered>(STORED_AS) ?? [];
}

function setKey(content: string, key: string | undefined): void {
  const others = readUnanswered().filter(([other]) => other !== content);
  unanswered = key === undefined ? others : [...others.slice(-MOST_UNANSWERED), [content, key]];
  keep(STORED_AS, unanswered);
}

/** Browsers offer `crypto.randomUUID` only to pages that came over HTTPS. */
function randomKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/** One press of a form's button. */
export class Sending {
  /** Whether the request has carried the key, so that it is safe to send again. */
  usedKey: boolean = false;
  private readonly content: string;
  private readonly earlierKey: string | undefined;

  constructor(form: HTMLFormElement, button: HTMLElement | null) {
    this.content = contentOf(form, button);
    this.earlierKey = readUnanswered().find(([content]) => content === this.content)?.[1];
  }

  readonly once: Once = () => {
    const idempotencyKey = readUnanswered().find(([content]) => content === this.content)?.[1] ?? randomKey();
    this.usedKey = true;
    setKey(this.content, idempotencyKey);
    return { idempotencyKey };
  };

  /** The server has acted on the key, and the person knows. The same content now means a new request. */
  settle(): void {
    if (this.usedKey) setKey(this.content, undefined);
  }

  /** A refusal, such as for an ended session, says nothing of an earlier attempt, so that one's key stays. */
  refuse(): void {
    if (this.earlierKey === undefined) this.settle();
  }
}

/**
 * What the person has entered. Secrets are left out, since this is stored. So are hidden fields, such as a revision,
 * which the first attempt may itself have changed. If either differs, the server finds a conflict, and does nothing.
 */
function contentOf(form: HTMLFormElement, button: HTMLElement | null): string {
  const controls = [...form.querySelectorAll<HTMLInputElement>("input, select, textarea")];
  const entered = controls
    .filter((control) => !control.closest("[data-secret], [type=password], [type=hidden]"))
    .filter(({ type, checked, value }) => (type === "checkbox" || type === "radio" ? checked : value !== ""))
    .map(({ name, value }) => [name, value]);
  return JSON.stringify([location.pathname, button?.textContent, entered]);
}
