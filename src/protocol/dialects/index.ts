import type { Binding } from "../card-types.js";
import { A2AError } from "../errors.js";
import type { Dialect, Version } from "./dialect.js";
import { preview } from "./preview.js";
import { v1 } from "./v1.js";
import { v03 } from "./v03.js";
import { v03Grpc, v03Rest } from "./v03-proto.js";

/** Each binding's dialects, newest first. Those of gRPC give the ProtoJSON of its messages. */
export const DIALECTS: Readonly<Record<Binding, readonly Dialect[]>> = {
  JSONRPC: [v1, v03, preview],
  "HTTP+JSON": [v1, v03Rest],
  GRPC: [v1, v03Grpc],
};

const VERSIONS: ReadonlyMap<string, Version> = new Map([
  ["1.0", "1.0"],
  ["1", "1.0"],
  ["0.3", "0.3"],
  ["0.2", "0.3"],
  ["0.1", "0.1"],
]);

/** The dialect that a version string names. The patch number does not count (specification 3.6). */
export function parseVersion(text: string): Version | undefined {
  return VERSIONS.get(text) ?? VERSIONS.get(/^v?(\d+\.\d+)(\.\d+)?(-[\w.]+)?$/.exec(text.trim())?.[1] ?? "");
}

export function dialectFor(binding: Binding, version: Version): Dialect | undefined {
  return DIALECTS[binding].find((dialect) => dialect.version === version);
}

/** `offered` are the dialects that the request could have been in. */
export function versionNotSupported(requested: string, offered: readonly Dialect[]): A2AError {
  const supportedVersions = offered.map(({ version }) => version).join(", ");
  const shown = requested.slice(0, 32);
  const message = `A2A version ${JSON.stringify(shown)} is not supported here. Set A2A-Version to one of: ${supportedVersions}.`;
  return new A2AError("VERSION_NOT_SUPPORTED", message, { metadata: { requestedVersion: shown, supportedVersions } });
}
