// Landlock lets any process give up access to files and ports, for itself and all that it starts. It needs no
// privilege, so it works in an ordinary container. The numbers are those of linux/landlock.h.
import { closeSync, constants, fstatSync, openSync } from "node:fs";
import { allocate, syscall } from "./kernel.js";
import { toGrants, type PathRule } from "./sandbox.js";

const CREATE_RULESET = 444;
const ADD_RULE = 445;
const RESTRICT_SELF = 446;
const ASK_VERSION = 1;
const RULE_FOR_PATH = 1;
const RULE_FOR_PORT = 2;

/** The versions of Landlock that first keep a process from emptying a file, from a port, and from signalling others. */
const versions = { files: 3, ports: 4, signals: 6 };

const EXECUTE = 1n;
const WRITE_FILE = 1n << 1n;
const READ_FILE = 1n << 2n;
const READ_FOLDER = 1n << 3n;
const TRUNCATE = 1n << 14n;
const ALL_ON_FILES = (1n << 15n) - 1n;
const READ = EXECUTE | READ_FILE | READ_FOLDER;
/** The others are about the entries of a folder. */
const OF_ONE_FILE = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE;
const CONNECT = 1n << 1n;
const ABSTRACT_SOCKETS_AND_SIGNALS = 3n;

/** It opens a path only to name it, so it works on any kind of file. */
const O_PATH = 0o10000000;
const HIGHEST_PORT = 65_535;

export class Ruleset {
  private readonly descriptor: number;
  private readonly rule: ReturnType<typeof allocate> = allocate(16);

  constructor(closedPorts: number[]) {
    const version = syscall("asking for Landlock", CREATE_RULESET, 0, 0, ASK_VERSION);
    if (version < versions.files) throw new Error("this kernel's Landlock is too old. It takes Linux 6.2");
    if (closedPorts.length > 0 && version < versions.ports) {
      throw new Error(
        "closing Temporal's port takes Linux 6.7. If Temporal demands credentials, set `closedPorts: []`",
      );
    }

    const { address, view } = allocate(24);
    view.setBigUint64(0, ALL_ON_FILES, true);
    view.setBigUint64(8, closedPorts.length > 0 ? CONNECT : 0n, true);
    view.setBigUint64(16, version >= versions.signals ? ABSTRACT_SOCKETS_AND_SIGNALS : 0n, true);
    this.descriptor = syscall("making a ruleset", CREATE_RULESET, address, view.byteLength, 0);
    if (closedPorts.length > 0) this.allowPortsBut(new Set(closedPorts));
  }

  allowPaths(rules: PathRule[]): void {
    const { granted, listed } = toGrants(rules);
    for (const { path, access } of granted) this.allowPath(path, access === "write" ? ALL_ON_FILES : READ);
    for (const path of listed) this.allowPath(path, READ_FOLDER);
  }

  /** It holds for the calling thread, and so for what that thread executes. */
  enforce(): void {
    syscall("entering the sandbox", RESTRICT_SELF, this.descriptor, 0);
  }

  /** Landlock has only rules that allow, and none for a range. */
  private allowPortsBut(closed: Set<number>): void {
    const { address, view } = this.rule;
    view.setBigUint64(0, CONNECT, true);
    view.setBigUint64(8, 0n, true);
    for (let port = 0; port <= HIGHEST_PORT; port++) {
      if (closed.has(port)) continue;
      view.setUint16(8, port, true);
      syscall("allowing a port", ADD_RULE, this.descriptor, RULE_FOR_PORT, address, 0);
    }
  }

  private allowPath(path: string, rights: bigint): void {
    let file: number;
    try {
      file = openSync(path, O_PATH | constants.O_NOFOLLOW);
    } catch {
      // It has just been removed.
      return;
    }
    const { address, view } = this.rule;
    view.setBigUint64(0, fstatSync(file).isDirectory() ? rights : rights & OF_ONE_FILE, true);
    view.setInt32(8, file, true);
    syscall(`allowing ${path}`, ADD_RULE, this.descriptor, RULE_FOR_PATH, address, 0);
    closeSync(file);
  }
}
