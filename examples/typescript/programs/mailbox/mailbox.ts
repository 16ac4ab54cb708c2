// A resource that needs no cloud: a folder with the account's file in it.
import * as pulumi from "@pulumi/pulumi";
import * as fs from "fs";

interface Settings {
  folder: string;
  quota: number;
  password: string;
}

function write({ folder, quota, password }: Settings): Settings & { account: string } {
  const account = `${folder}/account.json`;
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(account, JSON.stringify({ quota, password }), { mode: 0o600 });
  return { folder, quota, password, account };
}

const provider: pulumi.dynamic.ResourceProvider<Settings, Settings> = {
  create: (settings) => Promise.resolve({ id: settings.folder, outs: write(settings) }),
  update: (_id, _before, settings) => Promise.resolve({ outs: write(settings) }),
  delete: (folder) => Promise.resolve(fs.rmSync(folder, { recursive: true, force: true })),
};

export class Mailbox extends pulumi.dynamic.Resource {
  /** The path of its file. */
  readonly account!: pulumi.Output<string>;

  constructor(name: string, settings: { [Key in keyof Settings]: pulumi.Input<Settings[Key]> }) {
    super(
      provider,
      name,
      { ...settings, account: undefined },
      { replaceOnChanges: ["folder"], additionalSecretOutputs: ["password"] },
    );
  }
}
