import type { Stats } from "node:fs";

/** Changes whenever the file does. No program can set `ctime`, so that holds even if a tool restores `mtime`. */
export const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
