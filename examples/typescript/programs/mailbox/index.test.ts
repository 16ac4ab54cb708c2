// Runs the program against Pulumi's mocks. It needs no engine, no state and no Stackyard.
import * as pulumi from "@pulumi/pulumi";
import { equal } from "node:assert/strict";
import { test } from "node:test";

void test("a tenant gets a folder of its own, with the usual quota", async () => {
  const declared: pulumi.runtime.MockResourceArgs[] = [];
  const mocks: pulumi.runtime.Mocks = {
    newResource(resource) {
      declared.push(resource);
      return { id: resource.name, state: { account: "made-up" } };
    },
    call: () => ({}),
  };
  await pulumi.runtime.setMocks(mocks, "mailbox", "acme");
  pulumi.runtime.setAllConfig({ "mailbox:root": "/srv/mail", "mailbox:password": "made-up" });

  const { mailbox } = await import("./index");
  await new Promise((resolve) => mailbox.apply(resolve));

  const { folder, quota } = declared[0]?.inputs as Record<string, unknown>;
  equal(folder, "/srv/mail/acme");
  equal(quota, 100);
});
