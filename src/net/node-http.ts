// An `import` of node:http reads its WebSocket getter, and so loads all of Node's own undici.
export const { createServer, validateHeaderName, validateHeaderValue } = process.getBuiltinModule("node:http");
