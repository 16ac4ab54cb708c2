// Jumps to any stack, resource or page from the keyboard.
import { useEffect, useState, type KeyboardEvent, type ReactNode } from "react";
import { navigate } from "wouter/use-browser-location";
import { idOf } from "../data/address.js";
import { useMay } from "../data/rights.js";
import { awaitSearch, pathOfResource, useSearch, type Found } from "../data/search.js";
import { Dialog } from "../ui/dialog.js";
import { Icon } from "../ui/icons.js";
import { destinations } from "./destinations.js";

interface Choice {
  href: string;
  name: string;
  kind: string;
}

function choicesFor(q: string, { stacks, resources }: Found = { stacks: [], resources: [] }): Choice[] {
  return [
    ...(/^dep_\w+$/.test(q) ? [{ href: `/deployments/${q}`, name: q, kind: "Deployment" }] : []),
    ...(/^rol_\w+$/.test(q) ? [{ href: `/rollouts/${q}`, name: q, kind: "Rollout" }] : []),
    ...destinations
      .filter(({ name }) => q && ` ${name}`.toLowerCase().includes(` ${q.toLowerCase()}`))
      .map((page) => ({ ...page, kind: "Page" })),
    ...stacks.map((stack) => ({ href: `/stacks/${idOf(stack)}`, name: idOf(stack), kind: stack.program ?? "Stack" })),
    ...resources.map((found) => ({
      href: pathOfResource(found),
      name: found.name,
      kind: `Resource of ${idOf(found)}`,
    })),
  ];
}

export function Palette(): ReactNode {
  const [isOpen, setOpen] = useState(false);
  useEffect(() => {
    const onKey = (event: globalThis.KeyboardEvent): void => {
      if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      setOpen(true);
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <>
      <button className="button jump" onClick={() => setOpen(true)}>
        <Icon name="search" /> Jump to <kbd>Ctrl K</kbd>
      </button>
      {isOpen && (
        <Dialog title="Jump to" onClose={() => setOpen(false)}>
          <Choices onChosen={() => setOpen(false)} />
        </Dialog>
      )}
    </>
  );
}

function Choices({ onChosen }: { onChosen: () => void }): ReactNode {
  const [text, setText] = useState("");
  const [position, setPosition] = useState(0);
  const q = text.trim();
  const mayRead = useMay("read");
  const { data, error, isFetching } = useSearch(q, mayRead);
  const choices = choicesFor(q, data);

  function go(href: string | undefined): void {
    if (!href) return;
    onChosen();
    navigate(href);
  }
  async function onKey(event: KeyboardEvent): Promise<void> {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step || event.key === "Enter") event.preventDefault();
    if (step) setPosition((position + step + choices.length) % choices.length || 0);
    if (event.key !== "Enter") return;
    // Enter can be pressed before the list for the typed text has arrived, so this waits for that list.
    const found = mayRead ? await awaitSearch(q).catch(() => undefined) : undefined;
    go(choicesFor(q, found)[position]?.href);
  }

  return (
    <>
      <input
        role="combobox"
        aria-label="A stack, a resource, a page or an ID"
        placeholder="A stack, a resource, a page or an ID"
        aria-expanded={choices.length > 0}
        aria-controls="choices"
        aria-activedescendant={choices[position] && `choice-${position}`}
        maxLength={1000}
        value={text}
        onChange={(event) => {
          setText(event.target.value);
          setPosition(0);
        }}
        onKeyDown={(event) => void onKey(event)}
      />
      <ul id="choices" role="listbox" aria-label="Choices" className="choices" hidden={choices.length === 0}>
        {choices.map(({ href, name, kind }, index) => (
          <li
            key={index}
            id={`choice-${index}`}
            className="between"
            role="option"
            aria-selected={index === position}
            onClick={() => go(href)}
          >
            <span className="clip">{name}</span> <span className="clip muted">{kind}</span>
          </li>
        ))}
      </ul>
      {error && (
        <p className="bad" role="alert">
          Stacks and resources could not be searched. {error.message}
        </p>
      )}
      {choices.length === 0 && !error && <p className="muted">{isFetching ? "Searching…" : "Nothing matches."}</p>}
    </>
  );
}
