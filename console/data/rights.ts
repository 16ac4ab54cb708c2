import { createContext, use } from "react";
import { whyNot, type Me, type Permission, type Target } from "stackyard/client";

export const MeContext = createContext<Me | undefined>(undefined);

export function useMe(): Me {
  return use(MeContext) as Me;
}

/** Gives the reason why the caller may not do something, or undefined if they may. */
export function useRefusal(): (permission: Permission, stack?: Target) => string | undefined {
  const me = useMe();
  return (permission, stack) => whyNot(me, permission, stack);
}
