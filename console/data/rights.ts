import { createContext, use } from "react";
import { whyNot, type Me, type Permission, type Target } from "stackyard/client";

export const MeContext = createContext<Me | undefined>(undefined);

export function useMe(): Me {
  return use(MeContext) as Me;
}

/**
 * Gives the reason why the caller may not do something, or undefined if they may. Of several permissions any one will
 * do, and the reason is that of the first.
 */
export function useRefusal(): (anyOf: Permission | Permission[], stack?: Target) => string | undefined {
  const me = useMe();
  return (anyOf, stack) => {
    const reasons = [anyOf].flat().map((permission) => whyNot(me, permission, stack));
    return reasons.includes(undefined) ? undefined : reasons[0];
  };
}

export function useMay(permission: Permission): boolean {
  return whyNot(useMe(), permission) === undefined;
}
