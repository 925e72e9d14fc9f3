export { readGatewayConfig } from "../gateway/config/read-config.js";
export type { GatewayConfig } from "../gateway/config/schema.js";
export { gatewayAgent } from "../gateway/gateway-agent.js";
export type { GatewayOptions, UpstreamOptions } from "../gateway/options.js";
