import type { IconName } from "../ui/icons.js";

export const destinations: { href: string; name: string; icon: IconName }[] = [
  { href: "/", name: "Home", icon: "home" },
  { href: "/stacks", name: "Stacks", icon: "layers" },
  { href: "/tenants", name: "Tenants", icon: "graph" },
  { href: "/deployments", name: "Deployments", icon: "play" },
  { href: "/rollouts", name: "Rollouts", icon: "waves" },
  { href: "/windows", name: "Windows and freezes", icon: "calendar" },
  { href: "/shared-values", name: "Shared values", icon: "sliders" },
  { href: "/programs", name: "Programs", icon: "code" },
  { href: "/sources", name: "Sources", icon: "branch" },
  { href: "/resources", name: "Resources", icon: "box" },
  { href: "/workers", name: "Workers", icon: "server" },
  { href: "/audit", name: "Audit log", icon: "list" },
  { href: "/tokens", name: "Tokens", icon: "key" },
];
