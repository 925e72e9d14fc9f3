export { type TestAgent, testAgent } from "../testing/test-agent.js";
export type { TestCaller } from "../testing/test-callers.js";
