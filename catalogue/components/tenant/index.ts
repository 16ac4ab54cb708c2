export { TenantCredentials, type TenantCredentialsArgs } from "./credentials.js";
export { deployTenant, type TenantOutputs } from "./deploy.js";
export { tenantSchema, type TenantInputs, type TenantSpec } from "./schema.js";
export { TenantService, type TenantServiceArgs } from "./service.js";
