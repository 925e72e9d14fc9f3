export { expressAgents } from "../server/adapters/express.js";
export { fastifyAgents } from "../server/adapters/fastify.js";
export { honoAgents } from "../server/adapters/hono.js";
export type { MountOptions } from "../server/adapters/mount.js";
export { type Connection, fetchHandler } from "../server/bindings/fetch-handler.js";
export { nodeHandler } from "../server/bindings/node-handler.js";
