// A generated program, and the changes that a person might make to it between two updates.
import type { Dice } from "./dice.js";

export const [PROJECT, STACK] = ["proof", "main"];
export const THING = "mock:index:Thing";

/** The fields that name another resource hold its `key`, which stays when it is renamed. */
export interface Declaration {
  key: number;
  kind: "thing" | "component" | "provider" | "lookup";
  name: string;
  type: string;
  /** A change updates the resource. */
  value: number;
  /** A change replaces it. */
  zone: number;
  parent?: number;
  provider?: number;
  dependsOn?: number;
  /** Its ID is an input, and a change of that input replaces the resource. */
  link?: number;
  deletedWith?: number;
  replaceWith?: number;
  deleteFirst?: boolean;
  isImported?: boolean;
  isProtected?: boolean;
  isRetained?: boolean;
  hasSecret?: boolean;
  /** Earlier URNs. */
  aliases: string[];
  /** A component's migration gives these children's state a new name. */
  migrations: Record<string, string>;
}

const references = ["parent", "provider", "dependsOn", "link", "deletedWith", "replaceWith"] as const;

export function urnOf(program: Declaration[], declared: Declaration) {
  const types = [declared.type];
  for (let at = declared; at.parent !== undefined; types.unshift(at.type))
    at = program.find(({ key }) => key === at.parent)!;
  return `urn:pulumi:${STACK}::${PROJECT}::${types.join("$")}::${declared.name}`;
}

export function referencesOf(declared: Declaration) {
  return references.map((field) => declared[field]).filter((key) => key !== undefined);
}

export class Author {
  program: Declaration[] = [];
  /** The stack's config for the default provider. */
  config = { value: 0, zone: 0 };
  private counter = 0;

  constructor(private readonly dice: Dice) {}

  /** Each returns false if the program has nothing to change in that way. */
  readonly changes: Record<string, () => boolean> = {
    add: () => this.add(this.dice.pick(["thing", "thing", "thing", "component", "provider", "lookup"])),
    import: () => this.add("thing", { isImported: true }),
    remove: () => this.edit(undefined, (declared) => this.remove(declared)),
    update: () => this.edit("thing", (thing) => (thing.value += 1)),
    replace: () => this.edit("thing", (thing) => this.replace(thing, false)),
    "replace, deleting first": () => this.edit("thing", (thing) => this.replace(thing, true)),
    "rename with an alias": () =>
      this.edit(undefined, (declared) => this.withAliases(() => (declared.name = this.newName()))),
    "new type with an alias": () =>
      this.edit("component", (component) => this.withAliases(() => (component.type = `app:index:${this.newName()}`))),
    "new parent with an alias": () => this.edit(undefined, (declared) => this.withAliases(() => this.adopt(declared))),
    "new parent": () => this.edit(undefined, (declared) => this.adopt(declared)),
    "other provider": () =>
      this.edit("thing", (thing) => (thing.provider = this.dice.pick(this.keysBefore(thing, "provider")))),
    "update a provider": () => this.edit("provider", (provider) => (provider.value += 1)),
    "replace a provider": () => this.edit("provider", (provider) => (provider.zone += 1)),
    "change the default provider": () => Boolean((this.config[this.dice.pick(["value", "zone"] as const)] += 1)),
    "other dependencies": () => this.edit("thing", (thing) => this.connect(thing)),
    "other options": () => this.edit("thing", (thing) => this.setOptions(thing)),
    "look up instead": () => this.edit("thing", (thing) => Object.assign(thing, { kind: "lookup", aliases: [] })),
    "manage instead": () => this.edit("lookup", (lookup) => (lookup.kind = "thing")),
    "other order": () => this.edit(undefined, (declared) => this.moveUp(declared)),
    "state migration": () => this.migrate(),
  };

  private newName() {
    return `r${++this.counter}`;
  }

  private keysBefore(declared: Declaration, ...kinds: Declaration["kind"][]) {
    const earlier = this.program.slice(0, this.program.indexOf(declared));
    return earlier.filter(({ kind }) => kinds.includes(kind)).map(({ key }) => key);
  }

  private edit(kind: Declaration["kind"] | undefined, change: (declared: Declaration) => unknown) {
    const declared = this.dice.pick(this.program.filter((other) => !kind || other.kind === kind));
    if (declared) change(declared);
    return declared !== undefined;
  }

  private add(kind: Declaration["kind"], more: object = {}) {
    const name = this.newName();
    const type = { thing: THING, lookup: THING, component: "app:index:Group", provider: "pulumi:providers:mock" }[kind];
    const declared = { key: this.counter, kind, name, type, value: 0, zone: 0, aliases: [], migrations: {}, ...more };
    const at = this.dice.percent(70) ? this.program.length : this.dice.below(this.program.length + 1);
    this.program.splice(at, 0, declared);
    if (this.dice.percent(50)) this.adopt(declared);
    if (type !== THING) return true;
    Object.assign(declared, { provider: this.dice.maybe(50, this.keysBefore(declared, "provider")) });
    this.connect(declared);
    this.setOptions(declared);
    return true;
  }

  private remove(removed: Declaration) {
    this.withAliases(() => {
      this.program = this.program.filter((declared) => declared !== removed);
      for (const declared of this.program)
        for (const field of references) if (declared[field] === removed.key) declared[field] = undefined;
    });
  }

  private replace(thing: Declaration, deleteFirst: boolean) {
    Object.assign(thing, { zone: thing.zone + 1, deleteFirst, isImported: false });
  }

  private adopt(declared: Declaration) {
    declared.parent = this.dice.maybe(85, this.keysBefore(declared, "component", "thing"));
  }

  private connect(thing: Declaration) {
    const things = this.keysBefore(thing, "thing", "lookup");
    thing.dependsOn = this.dice.maybe(40, things);
    thing.link = thing.isImported ? undefined : this.dice.maybe(40, things);
    thing.deletedWith = this.dice.maybe(10, things);
    thing.replaceWith = this.dice.maybe(10, things);
  }

  private setOptions(thing: Declaration) {
    thing.isProtected = this.dice.percent(4);
    thing.isRetained = this.dice.percent(10);
    thing.hasSecret = !thing.isImported && this.dice.percent(30);
  }

  private moveUp(declared: Declaration) {
    const needed = referencesOf(declared);
    this.program.splice(this.program.indexOf(declared), 1);
    this.program.splice(this.program.findLastIndex(({ key }) => needed.includes(key)) + 1, 0, declared);
  }

  private withAliases(change: () => unknown) {
    const before = new Map(this.program.map((declared) => [declared, urnOf(this.program, declared)]));
    change();
    for (const declared of this.program) {
      const [was, is] = [before.get(declared)!, urnOf(this.program, declared)];
      if (was !== is) declared.aliases = [...declared.aliases.filter((alias) => alias !== is), was];
    }
  }

  private migrate() {
    const components = this.program.filter(({ kind }) => kind === "component");
    const pairs = components.flatMap((component) =>
      this.program
        .filter(({ kind, parent }) => kind === "thing" && parent === component.key)
        .map((child) => ({ component, child })),
    );
    if (pairs.length === 0) return false;
    const { component, child } = this.dice.pick(pairs);
    const was = urnOf(this.program, child);
    Object.assign(child, { name: this.newName(), aliases: [] });
    component.migrations[was] = urnOf(this.program, child);
    return true;
  }
}
