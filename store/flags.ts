import type { Db } from "./tables.js";

export async function getFlag(db: Db, name: string): Promise<string | undefined> {
  return (await db.selectFrom("flags").select("value").where("name", "=", name).executeTakeFirst())?.value;
}

export async function setFlag(db: Db, name: string, value: string): Promise<void> {
  await db
    .insertInto("flags")
    .values({ name, value })
    .onConflict((conflict) => conflict.column("name").doUpdateSet({ value }))
    .execute();
}

/** True for one caller in each period, however many processes ask. */
export async function takeTurn(db: Db, name: string, periodMs: number): Promise<boolean> {
  const value = String(Math.floor(Date.now() / periodMs));
  const taken = await db
    .insertInto("flags")
    .values({ name: `turn ${name}`, value })
    .onConflict((conflict) => conflict.column("name").doUpdateSet({ value }).where("flags.value", "!=", value))
    .returning("name")
    .executeTakeFirst();
  return taken !== undefined;
}
