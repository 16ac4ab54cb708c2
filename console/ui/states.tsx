// What a part of a page shows while it has no data, and each says what to do next.
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { ApiError } from "stackyard/client";
import { isSignedOut, mayPass } from "../data/live.js";
import { Button } from "./button.js";

/** Data that is there stays through an outage. It goes when the server refuses it. */
export function Loaded<T>({
  query,
  children,
}: {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}): ReactNode {
  const { data, error } = query;
  if (data !== undefined && mayPass(error)) return children(data);
  if (!error || isSignedOut(error))
    return (
      <p className="state loading" role="status">
        Loading…
      </p>
    );
  const { title, advice } = explain(error);
  return (
    <div className="state" role="alert">
      <strong>{title}</strong>
      <p className="message">{error.message}</p>
      <p>{advice}</p>
      {!mayPass(error) && <Button onClick={() => void query.refetch()}>Try again</Button>}
    </div>
  );
}

function explain(error: Error): { title: string; advice: string } {
  const status = error instanceof ApiError ? error.status : 0;
  if (status === 403)
    return {
      title: "You may not see this",
      advice: "Ask an administrator for the right, or sign in as somebody else.",
    };
  if (status === 404)
    return { title: "This is not here", advice: "Check the address, or press Ctrl K to find a stack." };
  if (status === 400) return { title: "That cannot be looked up", advice: "Change the filter, or clear it." };
  return {
    title: "Stackyard cannot answer",
    advice: "This page keeps trying. If it lasts, run stackyard doctor on the server.",
  };
}

export function Empty({ children }: { children: ReactNode }): ReactNode {
  return <div className="state">{children}</div>;
}

export function ErrorNote({ error }: { error: Error | undefined }): ReactNode {
  if (!error) return null;
  return (
    <p className="note bad message" role="alert">
      {error.message}
    </p>
  );
}
