export { WireGuardGateway, type WireGuardGatewayArgs } from "./gateway.js";
