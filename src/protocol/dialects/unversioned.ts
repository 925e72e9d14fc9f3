import type { OperationName } from "../operations.js";
import type { Task } from "../types.js";
import type { Dialect, EventEncoder } from "./dialect.js";
import { fieldsOf } from "./fields.js";
import { preview } from "./preview.js";
import { v03 } from "./v03.js";

const SHARED: ReadonlySet<OperationName> = new Set(["GetTask", "CancelTask", "SubscribeToTask"]);

/**
 * 0.3, for a request that names no version. Three of its methods are the preview's too, and only the task tells the
 * two apart: one that was found under another name than its id is a preview client's.
 */
export const unversioned: Dialect = {
  ...v03,
  decodeRequest(operation, given) {
    const request = v03.decodeRequest(operation, given);
    const { id } = fieldsOf(request.params);
    if (SHARED.has(operation) && typeof id === "string") request.alias = id;
    return request;
  },
  encodeResult(operation, result, alias) {
    const byId = alias === undefined || alias === (result as Task).id;
    return (byId ? v03 : preview).encodeResult(operation, result, alias);
  },
  eventEncoder(alias) {
    let encode: EventEncoder | undefined;
    return (event, final) => {
      // A subscription starts with the task.
      encode ??= (alias !== undefined && "task" in event && event.task.id !== alias ? preview : v03).eventEncoder(
        alias,
      );
      return encode(event, final);
    };
  },
};
