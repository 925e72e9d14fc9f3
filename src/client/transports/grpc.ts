// The gRPC binding (specification 10).

import { checkServerIdentity, createSecureContext } from "node:tls";
import type { Client, ClientReadableStream, Metadata, ServiceError } from "@grpc/grpc-js";
import { literalAddress } from "../../net/address.js";
import { A2AError, hasCode } from "../../protocol/errors.js";
import { decodeMessage, encodeMessage } from "../../protocol/grpc/codec.js";
import { countFields } from "../../protocol/grpc/count-fields.js";
import { type Grpc, loadGrpc, METHODS, type Method } from "../../protocol/grpc/service.js";
import { DETAILS_TRAILER, fromStatus } from "../../protocol/grpc/status.js";
import type { OperationName, RequestOf, StreamingOperation, UnaryOperation } from "../../protocol/operations.js";
import { tooLarge } from "../limits.js";
import { checkValues, mostValues } from "./answer-values.js";
import { GrpcStream } from "./grpc-stream.js";
import {
  type Attempt,
  connectionFailed,
  type IncomingStream,
  notInDialect,
  type Transport,
  type TransportOptions,
} from "./transport.js";

const asItIs = (bytes: Buffer): Buffer => bytes;

export async function openGrpcTransport(options: TransportOptions): Promise<Transport> {
  return new GrpcTransport(await loadGrpc(), options);
}

class GrpcTransport implements Transport {
  readonly #grpc: Grpc;
  readonly #options: TransportOptions;
  readonly #origin: string;
  readonly #client: Client;

  constructor(grpc: Grpc, options: TransportOptions) {
    const { origin, protocol, hostname, port } = new URL(options.url);
    const { ca, key, cert } = options.tls ?? {};
    const plain = protocol === "http:";
    const address = literalAddress(hostname);
    // The context is ours, so that trust is that of HTTPS. The library's own takes its roots from a GRPC_ variable.
    const credentials = plain
      ? grpc.credentials.createInsecure()
      : grpc.credentials.createFromSecureContext(createSecureContext({ ca, key, cert }), {
          checkServerIdentity: (_name, shown) => checkServerIdentity(address ?? hostname, shown),
        });
    this.#grpc = grpc;
    this.#options = options;
    this.#origin = origin;
    // With `dns:`, a host that is named like another resolver, such as `unix`, stays a host.
    this.#client = new grpc.Client(`dns:${hostname}:${port || (plain ? 80 : 443)}`, credentials, {
      // The library always sends a server name, and Node refuses an address as one. The certificate must name the address.
      ...(address && { "grpc.ssl_target_name_override": "address.invalid" }),
      "grpc.max_receive_message_length": options.limits.responseBytes,
      // Retries are the client's to decide, and neither DNS nor the environment may change where a call goes.
      "grpc.enable_retries": 0,
      "grpc.enable_http_proxy": 0,
      "grpc.service_config_disable_resolution": 1,
      "grpc.initial_reconnect_backoff_ms": 100,
      "grpc.max_reconnect_backoff_ms": 1000,
      "grpc.use_local_subchannel_pool": 1,
      "grpc.enable_channelz": 0,
      // A quiet stream has no heartbeats. Servers punish pings that come more often than every five minutes.
      "grpc.keepalive_time_ms": 305_000,
    });
  }

  async unary<Name extends UnaryOperation>(
    operation: Name,
    request: RequestOf<Name>,
    attempt: Attempt,
  ): Promise<unknown> {
    const [method, message, metadata] = await this.#prepare(operation, request, attempt);
    const { signal, timeoutMs } = attempt;
    signal?.throwIfAborted();
    const answer = await new Promise<Buffer>((resolve, reject) => {
      const cancel = (): void => call.cancel();
      const options = { deadline: Date.now() + timeoutMs };
      const call = this.#client.makeUnaryRequest(
        method.path,
        asItIs,
        asItIs,
        message,
        metadata,
        options,
        (error, bytes) => {
          signal?.removeEventListener("abort", cancel);
          if (error) reject(signal?.aborted ? signal.reason : this.#failure(error, operation, attempt));
          else resolve(bytes as Buffer);
        },
      );
      signal?.addEventListener("abort", cancel);
    });
    return this.#decode(method, answer);
  }

  async stream<Name extends StreamingOperation>(
    operation: Name,
    request: RequestOf<Name>,
    attempt: Attempt,
  ): Promise<IncomingStream> {
    const [method, message, metadata] = await this.#prepare(operation, request, attempt);
    attempt.signal?.throwIfAborted();
    const call: ClientReadableStream<Buffer> = this.#client.makeServerStreamRequest(
      method.path,
      asItIs,
      asItIs,
      message,
      metadata,
    );
    return new GrpcStream(call, attempt, this.#options.limits, {
      event: (bytes) => this.#decode(method, bytes),
      failure: (error) => this.#failure(error, operation, attempt),
    });
  }

  close(): void {
    this.#client.close();
  }

  async #prepare<Name extends OperationName>(
    operation: Name,
    request: RequestOf<Name>,
    attempt: Attempt,
  ): Promise<[Method, Buffer, Metadata]> {
    const { dialect } = this.#options;
    const method = METHODS.find((row) => row.operation === operation && row.dialect === dialect);
    if (!method) throw notInDialect(operation, dialect);
    const headers = await attempt.headers("POST", this.#origin + method.path);
    const metadata = new this.#grpc.Metadata();
    for (const name in headers) {
      try {
        metadata.set(name, headers[name] as string);
      } catch {
        // The library's own message quotes the value, which may be a credential.
        throw new A2AError("INVALID_CONFIGURATION", `The header ${name} must be printable ASCII to go over gRPC`);
      }
    }
    try {
      return [
        method,
        encodeMessage(method.request, JSON.stringify(dialect.encodeRequest(operation, request))),
        metadata,
      ];
    } catch (cause) {
      throw new A2AError("INVALID_PARAMS", `Invalid parameters: ${(cause as Error).message}`, { cause });
    }
  }

  #decode({ operation, dialect, response }: Method, bytes: Buffer): unknown {
    const { limits } = this.#options;
    try {
      const most = mostValues(limits);
      // A field takes at least two bytes.
      if (bytes.length > 2 * most) checkValues(countFields(response, bytes, most), limits);
      return dialect.decodeResult(operation, decodeMessage(response, bytes, limits.nesting));
    } catch (cause) {
      if (hasCode(cause, "TOO_LARGE")) throw cause;
      throw new A2AError("INVALID_AGENT_RESPONSE", `The agent's answer cannot be read: ${(cause as Error).message}`, {
        cause,
      });
    }
  }

  /** The library reports its own failures as statuses too. Only their text tells them from the agent's. */
  #failure(error: ServiceError, operation: OperationName, attempt: Attempt): A2AError {
    const { status } = this.#grpc;
    const { code, details: text, metadata } = error;
    const [details] = metadata.get(DETAILS_TRAILER) as Buffer[];
    if (!details) {
      const unsent = /^(No connection established|Name resolution failed)/.test(text);
      if (unsent || code === status.UNAVAILABLE || code === status.CANCELLED || text.includes("RST_STREAM")) {
        return connectionFailed(this.#origin, new Error(text), !unsent);
      }
      if (code === status.RESOURCE_EXHAUSTED && text.includes("larger than")) {
        const { limits } = this.#options;
        const ours = text.includes(`${limits.responseBytes}`);
        return ours ? tooLarge("responseBytes", limits) : new A2AError("TOO_LARGE", text);
      }
      // Before 1.0 a status has no details.
      if (code === status.FAILED_PRECONDITION && operation === "CancelTask")
        return new A2AError("TASK_NOT_CANCELABLE", text);
    }
    if (code === status.UNAUTHENTICATED) attempt.refused?.((name) => metadata.get(name).join(", ") || undefined);
    const challenges = metadata.get("www-authenticate").map(String);
    return fromStatus(code, text, details, challenges.length > 0 ? { challenges } : {});
  }
}
