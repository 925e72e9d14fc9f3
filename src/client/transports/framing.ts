// How an operation is laid out in HTTP, for JSON-RPC (specification 9) and for REST (11).

import type { Dialect } from "../../protocol/dialects/dialect.js";
import { A2AError, invalidParams } from "../../protocol/errors.js";
import type { OperationName, RequestOf } from "../../protocol/operations.js";
import { isObject } from "../../protocol/proto-json.js";
import { fromWireError } from "../../protocol/wire-errors.js";
import { notInDialect } from "./transport.js";

export interface Framed {
  method: string;
  url: URL;
  /** The URL without its query. */
  target: string;
  body: string | undefined;
  /** Takes a result, or an event, out of its envelope. Throws the error that it holds instead. */
  unwrap(json: unknown): unknown;
}

export type Framing = <Name extends OperationName>(operation: Name, request: RequestOf<Name>) => Framed;

export function jsonRpcFraming(url: URL, dialect: Dialect): Framing {
  const target = url.origin + url.pathname;
  let lastId = 0;
  return (operation, request) => {
    const method = dialect.methods[operation];
    if (!method) throw notInDialect(operation, dialect);
    const id = ++lastId;
    const body = JSON.stringify({ jsonrpc: "2.0", id, method, params: dialect.encodeRequest(operation, request) });
    return { method: "POST", url, target, body, unwrap: (json) => resultOf(json, id) };
  };
}

function resultOf(json: unknown, id: number): unknown {
  if (isObject(json) && json.error) throw fromWireError(json);
  if (!isObject(json) || !("result" in json)) {
    throw new A2AError("INVALID_AGENT_RESPONSE", "The agent's answer is not a JSON-RPC response: it has no result");
  }
  if ((json.id ?? id) !== id && json.id !== String(id)) {
    throw new A2AError("INVALID_AGENT_RESPONSE", "The agent's answer has the id of another JSON-RPC request");
  }
  return json.result;
}

export function restFraming(base: URL, dialect: Dialect): Framing {
  const root = base.origin + base.pathname.replace(/\/$/, "");
  return (operation, request) => {
    const route = dialect.routes.find((candidate) => candidate.operation === operation);
    if (!route) throw notInDialect(operation, dialect);
    const { tenant, ...fields } = dialect.encodeRequest(operation, request) as Record<string, unknown>;
    const path = route.path.replace(/\{(\w+)\}/g, (_, name: string) => {
      delete fields[name];
      return segment(name, (request as Record<string, unknown>)[name]);
    });
    const target = `${root}${tenant ? `/${segment("tenant", tenant)}` : ""}${path}`;
    const url = new URL(target + base.search);
    const { method } = route;
    if (method === "POST") return { method, url, target, body: JSON.stringify(fields), unwrap: unlessError };
    for (const [name, value] of Object.entries(fields)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return { method, url, target, body: undefined, unwrap: unlessError };
  };
}

/** An id may come from a peer, and must not lead out of its place in the path. */
function segment(field: string, value: unknown): string {
  if (typeof value === "string" && !/^\.{0,2}$/.test(value) && !/\p{Surrogate}/u.test(value)) {
    return encodeURIComponent(value);
  }
  throw invalidParams({ field, description: "must be text that can stand in a URL's path" });
}

/** An error in the middle of a stream has no HTTP status to announce it. */
function unlessError(json: unknown): unknown {
  if (isObject(json) && (json.error || typeof json.code === "number")) throw fromWireError(json);
  return json;
}
