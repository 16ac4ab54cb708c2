// What a part of a page shows while it is loading, has failed, or is empty.
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { ApiError } from "stackyard/client";
import { Link } from "wouter";
import { isRefusal, isSignedOut, shownDataOf } from "../data/live.js";
import { Button } from "./button.js";

export interface LoadedProps<T> {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}

/** Shows the data of a query. Without any, it says that they are loading, or why they cannot be read. */
export function Loaded<T>({ query, children }: LoadedProps<T>): ReactNode {
  const { error } = query;
  const data = shownDataOf(query);
  if (data !== undefined) return children(data);
  if (!error || isSignedOut(error))
    return (
      <p className="state loading" role="status">
        Loading…
      </p>
    );
  if (error instanceof ApiError && error.status === 403) return <Forbidden reason={error.message} />;
  const { title, advice } = explain(error);
  return (
    <div className="state" role="alert">
      <strong>{title}</strong>
      <p className="message">{error.message}</p>
      <p>{advice}</p>
      {isRefusal(error) && <Button onClick={() => void query.refetch()}>Try again</Button>}
    </div>
  );
}

function explain(error: Error): { title: string; advice: string } {
  const status = error instanceof ApiError ? error.status : 0;
  if (status === 404)
    return { title: "This is not here", advice: "Check the address, or press Ctrl K to find a stack." };
  if (status === 400) return { title: "That cannot be looked up", advice: "Change the filter, or clear it." };
  return {
    title: "Stackyard cannot answer",
    advice: "This page keeps trying. If it lasts, tell whoever runs Stackyard.",
  };
}

export function Forbidden({ reason }: { reason: string }): ReactNode {
  return (
    <div className="state" role="alert">
      <strong>You may not see this</strong>
      <p className="message">{reason}</p>
      <p>
        See <Link href="/account">your access</Link>, or ask an administrator.
      </p>
    </div>
  );
}

export function Empty({ children }: { children: ReactNode }): ReactNode {
  return <div className="state">{children}</div>;
}

export function ErrorNote({ error }: { error: Error }): ReactNode {
  return (
    <p className="note bad message" role="alert">
      {error.message}
    </p>
  );
}
