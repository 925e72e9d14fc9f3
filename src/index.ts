export { A2AError, type ErrorCode } from "./protocol/errors.js";
