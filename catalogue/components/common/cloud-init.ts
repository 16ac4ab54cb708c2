import * as pulumi from "@pulumi/pulumi";
import type { PrivateKey } from "@pulumi/tls/privateKey.js";

/**
 * User data that gives a new server its SSH host key, so that even the first connection is checked.
 * Do not change the text: a server whose user data changes is replaced.
 */
export function hostKeyUserData(key: PrivateKey): pulumi.Output<string> {
  const config = pulumi.jsonStringify({
    ssh_deletekeys: true,
    ssh_pwauth: false,
    ssh_keys: { ed25519_private: key.privateKeyOpenssh, ed25519_public: key.publicKeyOpenssh },
  });
  return pulumi.secret(pulumi.interpolate`#cloud-config\n${config}\n`);
}
