import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import type * as z from "zod";
import { badConfiguration } from "../../protocol/errors.js";
import { configSchema, type GatewayConfig } from "./schema.js";

const MAX_FAULTS = 20;
const VARIABLE = /\$(\$)(?=\{)|\$\{(\w+)(?::-([^}]*))?\}|\$\{/g;

interface Fault {
  offset: number;
  message: string;
}

/** Reads a gateway's YAML file. Throws INVALID_CONFIGURATION with a line for each fault, and never quotes a value. */
export function readGatewayConfig(path: string, env: NodeJS.ProcessEnv = process.env): GatewayConfig {
  const lineCounter = new LineCounter();
  const source = new TextDecoder().decode(readFileSync(path));
  const document = parseDocument(source, { lineCounter, prettyErrors: false, merge: true });
  const refuse = (faults: readonly Fault[]): void => {
    if (faults.length === 0) return;
    const first = faults.toSorted((a, b) => a.offset - b.offset).slice(0, MAX_FAULTS);
    const lines = first.map(({ offset, message }) => {
      const { line, col } = lineCounter.linePos(offset);
      return `${path}:${line}:${col}: ${message}`;
    });
    throw badConfiguration(`The gateway's configuration is invalid.\n${lines.join("\n")}`);
  };
  if (source.includes("\0")) refuse([{ offset: 0, message: "the file is not UTF-8 text. Save it as UTF-8" }]);
  // What follows a syntax error is mostly noise.
  refuse(
    [...document.errors, ...document.warnings].slice(0, 1).map(({ pos, message }) => ({ offset: pos[0], message })),
  );
  refuse(fillVariables(document, env));
  const { data, error } = configSchema(dirname(path)).safeParse(plainValue(document, refuse), { error: wording });
  refuse(error?.issues.flatMap((issue) => faultsOf(document, issue)) ?? []);
  return data as GatewayConfig;
}

/** A variable is put into a parsed value, so whatever it holds stays that one value. */
function fillVariables(document: Document, env: NodeJS.ProcessEnv): Fault[] {
  const faults: Fault[] = [];
  visit(document, {
    Scalar(key, node) {
      if (key === "key" || typeof node.value !== "string") return;
      node.value = node.value.replace(VARIABLE, (_, dollar?: string, name?: string, fallback?: string) => {
        const value = dollar ?? ((name && env[name]) || fallback);
        if (value !== undefined) return value;
        const message = name
          ? `the environment variable ${name} is not set, or is empty`
          : `write a variable as \${NAME} or \${NAME:-default}, and a literal \${ as $\${`;
        faults.push({ offset: node.range?.[0] ?? 0, message });
        return "";
      });
    },
    Alias(_, node) {
      if (node.resolve(document)) return;
      faults.push({
        offset: node.range?.[0] ?? 0,
        message: "this is read as an alias. Quote a value that starts with *",
      });
    },
  });
  return faults;
}

function plainValue(document: Document, refuse: (faults: Fault[]) => void): unknown {
  try {
    return document.toJS() ?? {};
  } catch (error) {
    return refuse([{ offset: 0, message: (error as Error).message }]);
  }
}

function wording({ code, input }: z.core.$ZodRawIssue): string | undefined {
  if (code !== "invalid_type" && code !== "invalid_union" && code !== "invalid_value") return undefined;
  if (input === undefined) return "is required";
  return input === null ? "has no value" : undefined;
}

function faultsOf(document: Document, issue: z.core.$ZodIssue): Fault[] {
  const fault = (path: PropertyKey[], message: string): Fault => ({
    offset: offsetOf(document, path),
    message: path.length > 0 ? `${path.join(".")}: ${message}` : message,
  });
  if (issue.code === "unrecognized_keys")
    return issue.keys.map((key) => fault([...issue.path, key], "is not a setting"));
  return [fault(issue.path, (issue.code === "invalid_key" && issue.issues[0]?.message) || issue.message)];
}

/** Of the deepest key or item on the path that is in the file. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) && node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step));
    const marker = pair ? pair.key : isSeq(node) && node.items[Number(step)];
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
    node = pair ? pair.value : marker;
  }
  return offset;
}
