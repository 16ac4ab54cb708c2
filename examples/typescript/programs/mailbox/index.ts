import * as pulumi from "@pulumi/pulumi";
import { Mailbox } from "./mailbox";

const config = new pulumi.Config();

export const mailbox = new Mailbox("mailbox", {
  folder: `${config.require("root")}/${pulumi.getStack()}`,
  quota: config.getNumber("quota") ?? 100,
  password: config.requireSecret("password"),
}).account;
