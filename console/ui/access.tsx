// Rights, in plain words.
import type { ReactNode } from "react";
import { roleOf, type Me } from "stackyard/client";
import { words } from "./text.js";

type Grant = Me["grants"][number];

/** What each scope lets one do. */
export const rightNames: Record<string, string> = {
  read: "See stacks and logs",
  deploy: "Deploy and change stacks",
  approve: "Approve and reject",
  secrets: "See secrets",
  admin: "Read the audit log and manage access",
  preview: "Preview changes",
  signup: "Sign up tenants",
};

/** The role that has just these rights, such as "Deployer". Otherwise it lists them. */
export function nameOfRole({ scopes }: Grant): string {
  const role = roleOf(scopes);
  if (role) return role === "admin" ? "Administrator" : words(role);
  return words(scopes.map((scope) => (rightNames[scope] ?? scope).toLowerCase()).join(", "));
}

/** Such as "on stacks in shop labelled tier=free, with the profile eu". */
export function describeLimits({ projects, selector, profiles, programs }: Grant): string {
  if (projects?.length === 0) return "on no stack";
  const which = [
    programs && `of ${programs.join(" or ") || "no program"}`,
    projects && `in ${projects.join(" or ")}`,
    selector && `labelled ${selector}`,
  ].filter(Boolean);
  const stacks = which.length > 0 ? `on stacks ${which.join(" ")}` : "on all stacks";
  if (!profiles) return stacks;
  if (profiles.length === 0) return `${stacks}, with no profile`;
  return `${stacks}, with the ${profiles.length === 1 ? "profile" : "profiles"} ${profiles.join(", ")}`;
}

/** A line for each grant. */
export function Rights({ grants }: { grants: Grant[] }): ReactNode {
  if (grants.length === 0) return "No rights";
  return grants.map((grant, index) => (
    <div key={index} className="message">
      {nameOfRole(grant)} {describeLimits(grant)}
    </div>
  ));
}
