// The frame around every page: the navigation, the palette, and the notice of an outage.
import { notifyManager } from "@tanstack/react-query";
import { useEffect, useRef, useState, useSyncExternalStore, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { isSignedOut, isRefusal, queries } from "../data/live.js";
import { useMe } from "../data/rights.js";
import { useSignOut } from "../data/session.js";
import { ActionButton } from "../ui/action-button.js";
import { Button } from "../ui/button.js";
import { Icon, Logo } from "../ui/icons.js";
import { destinations } from "./destinations.js";
import { Palette } from "./palette.js";
import { switchTheme } from "./theme.js";

export function Shell({ children }: { children: ReactNode }): ReactNode {
  const me = useMe();
  const [path] = useLocation();
  const [menuIsOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const signOut = useSignOut();

  // Switching between the tabs of one stack does not count as a new page, and keeps the scroll position.
  const page = path.split("/").slice(0, 4).join("/");
  const firstPage = useRef(page);
  useEffect(() => {
    if (firstPage.current === page) return;
    firstPage.current = "";
    setMenuOpen(false);
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [page]);

  return (
    <div className="shell">
      <a className="skip" href="#main">
        Skip to the page
      </a>
      <header className="side" data-open={menuIsOpen}>
        <Link href="/" className="brand">
          <Logo /> Stackyard
        </Link>
        <Palette />
        <button className="button menu" aria-expanded={menuIsOpen} onClick={() => setMenuOpen(!menuIsOpen)}>
          Menu
        </button>
        <nav aria-label="Pages">
          {destinations.map(({ href, name, icon }) => (
            <Link key={href} href={href} aria-current={`/${path.split("/")[1]}` === href ? "page" : undefined}>
              <Icon name={icon} /> {name}
            </Link>
          ))}
        </nav>
        <div className="account">
          <Link href="/account" className="clip name" title="Your access">
            {me.name}
          </Link>
          <Button look="quiet" onClick={switchTheme}>
            Theme
          </Button>
          <ActionButton look="quiet" act={() => signOut.mutateAsync()}>
            Sign out
          </ActionButton>
        </div>
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        <Outage />
        {children}
      </main>
    </div>
  );
}

function Outage(): ReactNode {
  const isFailing = (): boolean =>
    queries
      .getQueryCache()
      .findAll({ type: "active" })
      .some(({ state: { data, error } }) => data && error && !isRefusal(error) && !isSignedOut(error));
  const failing = useSyncExternalStore(
    (listener) => queries.getQueryCache().subscribe(notifyManager.batchCalls(listener)),
    isFailing,
  );
  return (
    <div role="status">
      {failing && <p className="card outage">Stackyard cannot be reached, so this may be out of date. Trying again…</p>}
    </div>
  );
}
