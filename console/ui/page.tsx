// The parts that lay out a page.
import { useEffect, useId, type ReactNode } from "react";
import { Link } from "wouter";

interface PageProps {
  title: string;
  parent?: { href: string; name: string };
  /** Shown beside the title. */
  badges?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, parent, badges, actions, children }: PageProps): ReactNode {
  useEffect(() => {
    document.title = `${title} · Stackyard`;
  }, [title]);
  return (
    <div className="page">
      <div className="page-head">
        <div>
          {parent && (
            <Link className="parent" href={parent.href}>
              {parent.name}
            </Link>
          )}
          <div className="title">
            <h1>{title}</h1>
            {badges}
          </div>
        </div>
        <div className="actions">{actions}</div>
      </div>
      {children}
    </div>
  );
}

interface CardProps {
  title: string;
  actions?: ReactNode;
  padded?: boolean;
  children: ReactNode;
}

export function Card({ title, actions, padded, children }: CardProps): ReactNode {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <div className="card-head">
        <h2 id={id}>{title}</h2>
        <div className="actions">{actions}</div>
      </div>
      {padded ? <div className="padded">{children}</div> : children}
    </section>
  );
}

/** A fact whose value is null, false or empty is left out. `looks` has further CSS classes, such as "card in-row". */
export function Facts({ facts, looks = "" }: { facts: Record<string, ReactNode>; looks?: string }): ReactNode {
  return (
    <dl className={`facts ${looks}`}>
      {Object.entries(facts).map(
        ([name, value]) =>
          (value || value === 0) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

interface TabsProps {
  label: string;
  tabs: Record<string, string>;
  current: string;
}

export function Tabs({ label, tabs, current }: TabsProps): ReactNode {
  return (
    <nav className="tabs" aria-label={label}>
      {Object.entries(tabs).map(([href, name]) => (
        <Link key={href} href={href} aria-current={href === current ? "page" : undefined}>
          {name}
        </Link>
      ))}
    </nav>
  );
}
