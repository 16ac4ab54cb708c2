import type { Profile } from "../../model/profiles.js";
import { gcpGrant } from "./gcp.js";
import { kubernetesGrant } from "./kubernetes.js";
import type { Grant, ProfileReader } from "./values.js";

/** Maps a profile to the variables that its provider reads. Config goes into state, so it holds no credential. */
export async function grantOf(profile: Profile, read: ProfileReader): Promise<Grant> {
  switch (profile.provider) {
    case "gcp":
      return gcpGrant(profile, read);
    case "kubernetes":
      return kubernetesGrant(profile, read);
    case "azure": {
      const location = await read.text("location", profile.location);
      return {
        env: {
          ARM_ENVIRONMENT: profile.environment,
          ARM_LOCATION: location,
          ARM_SUBSCRIPTION_ID: await read.text("subscriptionId", profile.subscriptionId),
          ARM_TENANT_ID: await read.text("tenantId", profile.tenantId),
          ARM_CLIENT_ID: await read.text("clientId", profile.clientId),
          ARM_CLIENT_SECRET: await read.secret("clientSecret", profile.clientSecret),
          ARM_CLIENT_CERTIFICATE: await read.secret("clientCertificate", profile.clientCertificate),
          ARM_CLIENT_CERTIFICATE_PASSWORD: await read.secret(
            "clientCertificatePassword",
            profile.clientCertificatePassword,
          ),
          ARM_OIDC_TOKEN: await read.secret("oidcToken", profile.oidcToken),
          ARM_USE_OIDC: profile.oidcToken && "true",
          ARM_USE_MSI: profile.useMsi ? "true" : undefined,
        },
        config: { "azure:location": location },
      };
    }
    case "aws": {
      const region = await read.text("region", profile.region);
      return {
        env: {
          AWS_REGION: region,
          AWS_ACCESS_KEY_ID: await read.secret("accessKeyId", profile.accessKeyId),
          AWS_SECRET_ACCESS_KEY: await read.secret("secretAccessKey", profile.secretAccessKey),
          // Empty, not absent: a session token that the worker passes on for its backend belongs to another key.
          AWS_SESSION_TOKEN: (await read.secret("sessionToken", profile.sessionToken)) ?? (profile.accessKeyId && ""),
        },
        config: { "aws:region": region },
      };
    }
    case "cloudflare":
      return {
        env: {
          CLOUDFLARE_API_TOKEN: await read.secret("apiToken", profile.apiToken),
          CLOUDFLARE_API_KEY: await read.secret("apiKey", profile.apiKey),
          CLOUDFLARE_EMAIL: await read.text("email", profile.email),
          CLOUDFLARE_API_USER_SERVICE_KEY: await read.secret("apiUserServiceKey", profile.apiUserServiceKey),
        },
      };
    case "hetzner":
      return { env: { HCLOUD_TOKEN: await read.secret("token", profile.token) } };
    case "env": {
      const env: Grant["env"] = {};
      for (const [name, source] of Object.entries(profile.variables)) {
        env[name] = typeof source === "string" ? source : await read.secret(`variables.${name}`, source);
      }
      return { env };
    }
  }
}
