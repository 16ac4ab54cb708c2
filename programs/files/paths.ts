import { dirname, relative, sep } from "node:path";

/** Whether `path` is `folder` or lies below it. */
export function isWithin(path: string, folder: string): boolean {
  return relative(folder, path).split(sep)[0] !== "..";
}

/** The folder and those above it, as far as `top`. It is empty if the folder is not in `top`. */
export function foldersUpTo(folder: string, top: string = "/"): string[] {
  if (!isWithin(folder, top)) return [];
  return folder === top || folder === "/" ? [folder] : [folder, ...foldersUpTo(dirname(folder), top)];
}
