import type { X509Certificate } from "node:crypto";
import type { Socket } from "node:net";
import type { Metadata, ServerInterceptingCallInterface } from "@grpc/grpc-js";
import type { EventBatch, EventStream } from "../../engine/event-stream.js";
import { type Admit, tooDeep } from "../../net/json.js";
import type { EventEncoder } from "../../protocol/dialects/dialect.js";
import { parseVersion, versionNotSupported } from "../../protocol/dialects/index.js";
import { A2AError } from "../../protocol/errors.js";
import { decodeMessage, encodeMessage } from "../../protocol/grpc/codec.js";
import { countFields } from "../../protocol/grpc/count-fields.js";
import type { Grpc, Method } from "../../protocol/grpc/service.js";
import { DETAILS_TRAILER, toStatus } from "../../protocol/grpc/status.js";
import type { UnaryOperation } from "../../protocol/operations.js";
import type { Call, Endpoint, Exchange, Reply, Site } from "../exchange.js";
import { peerCertificates } from "./certificates.js";
import { extensionsHeader, OLDER_EXTENSIONS_HEADER } from "./extensions-header.js";
import { senderLeft, tooSlow } from "./http-port.js";
import { unexpected } from "./unexpected.js";

/** What the calls on one listener share. */
export interface GrpcContext {
  readonly grpc: Grpc;
  readonly site: Site;
  readonly endpoint: Endpoint;
  /** Of the listener's public URL. */
  readonly origin: string;
}

const OK = { code: 0, details: "OK" };
const ignore = (): void => {};

function sendError(grpc: Grpc, call: ServerInterceptingCallInterface, error: A2AError): void {
  const { code, text, details } = toStatus(error);
  const metadata = new grpc.Metadata();
  metadata.set(DETAILS_TRAILER, details);
  for (const challenge of error.challenges ?? []) metadata.add("www-authenticate", challenge);
  call.sendStatus({ code, details: text, metadata });
}

/** One gRPC call. The library reads no message until `decode` asks for it. */
export class GrpcExchange implements Exchange {
  readonly binding = "GRPC";
  readonly method = "POST";
  readonly #context: GrpcContext;
  readonly #rpc: Method;
  readonly #call: ServerInterceptingCallInterface;
  readonly #socket: Socket | undefined;
  #metadata!: Metadata;
  #received: ((bytes?: Buffer) => void) | undefined;
  #onAbort: (() => void) | undefined;
  #over = false;

  constructor(context: GrpcContext, rpc: Method, call: ServerInterceptingCallInterface, socket: Socket | undefined) {
    this.#context = context;
    this.#rpc = rpc;
    this.#call = call;
    this.#socket = socket;
  }

  get url(): string {
    return this.#context.origin + this.#rpc.path;
  }

  get remoteAddress(): string | undefined {
    return this.#call.getConnectionInfo().remoteAddress;
  }

  header(name: string): string | undefined {
    const values = this.#metadata.get(name);
    if (values.length > 0) return values.join(", ");
    return name === "a2a-extensions" ? this.header(OLDER_EXTENSIONS_HEADER) : undefined;
  }

  certificates(): readonly X509Certificate[] {
    return peerCertificates(this.#socket);
  }

  onAbort(listener: () => void): void {
    this.#onAbort = listener;
    if (this.#over) listener();
  }

  run(): void {
    const { grpc, site, endpoint } = this.#context;
    this.#call.start({
      onReceiveMetadata: (metadata) => {
        this.#metadata = metadata;
        endpoint
          .handle(this)
          .then((reply) => this.#answer(reply))
          .catch((error) => sendError(grpc, this.#call, unexpected(error, site.log)));
      },
      onReceiveMessage: (bytes) => this.#received?.(bytes),
      onReceiveHalfClose: () => this.#received?.(),
      onCancel: () => {
        this.#over = true;
        this.#received?.();
        this.#onAbort?.();
      },
    });
  }

  decode(admit: Admit): Promise<Call> {
    const { limits } = this.#context.site;
    const { dialect } = this.#rpc;
    const asked = this.header("a2a-version");
    if (asked && parseVersion(asked) !== dialect.version) throw versionNotSupported(asked, [dialect]);
    if (this.#over) throw senderLeft();
    return new Promise<Buffer>((resolve, reject) => {
      // The library shows no progress within a message, so only the limit on the whole applies.
      const timer = setTimeout(() => reject(tooSlow(limits)), limits.requestMs);
      this.#received = (bytes) => {
        this.#received = undefined;
        clearTimeout(timer);
        if (bytes) resolve(bytes);
        else reject(senderLeft());
      };
      this.#call.startRead();
    }).then((bytes) => this.#decode(bytes, admit));
  }

  #decode(bytes: Buffer, admit: Admit): Call {
    const { operation, dialect, request } = this.#rpc;
    const { nesting, values } = this.#context.site.limits;
    // Reads the end of the request, without which the stream would stay open.
    this.#call.startRead();
    let json: unknown;
    try {
      admit(bytes.length, countFields(request, bytes, values));
      json = decodeMessage(request, bytes, nesting);
    } catch (error) {
      if (error instanceof A2AError) throw error;
      const { message } = error as Error;
      if (message.includes("recursion depth")) throw tooDeep(nesting);
      throw new A2AError("PARSE_ERROR", `Invalid protobuf for ${operation}: ${message}`);
    }
    return { operation, dialect, params: dialect.decodeRequest(operation, json).params };
  }

  #answer(reply: Reply): Promise<void> | undefined {
    if ("error" in reply) throw reply.error;
    const { operation, dialect, response } = this.#rpc;
    this.#onAbort = undefined;
    if (reply.extensions.length > 0) {
      const metadata = new this.#context.grpc.Metadata();
      metadata.set(extensionsHeader(dialect), reply.extensions.join(", "));
      this.#call.sendMetadata(metadata);
    }
    if ("stream" in reply) return this.#follow(reply.stream);
    const result = dialect.encodeResult(operation as UnaryOperation, reply.result as object);
    this.#call.sendMessage(encodeMessage(response, JSON.stringify(result)), ignore);
    this.#call.sendStatus(OK);
    return undefined;
  }

  async #follow(stream: EventStream): Promise<void> {
    const { dialect } = this.#rpc;
    const encode = dialect.version === "1.0" ? undefined : dialect.eventEncoder();
    const send = (batch: EventBatch | undefined): boolean | Promise<boolean> => !batch || this.#send(batch, encode);
    try {
      do this.onAbort(() => stream.close());
      while (!(await stream.next().then(send)));
      this.#call.sendStatus(OK);
    } finally {
      stream.close();
    }
  }

  /** Resolves once the reader has taken the batch, to whether the stream is at its end. */
  #send({ events, final }: EventBatch, encode: EventEncoder | undefined): boolean | Promise<boolean> {
    const messages = events.map((event) => {
      const json = encode
        ? JSON.stringify(encode(JSON.parse(event.json), final && event === events.at(-1))[0])
        : event.json;
      return encodeMessage(this.#rpc.response, json);
    });
    let unsent = messages.length;
    if (unsent === 0) return final;
    const { stalledStreamMs } = this.#context.site.limits;
    return new Promise((resolve, reject) => {
      const stalled = `The stream was dropped: its reader took nothing for ${stalledStreamMs} ms. Subscribe again.`;
      const timer = setTimeout(() => reject(new A2AError("UNAVAILABLE", stalled)), stalledStreamMs);
      const finish = (atEnd: boolean): void => {
        clearTimeout(timer);
        resolve(atEnd);
      };
      this.onAbort(() => finish(true));
      const sent = (): unknown => (--unsent === 0 ? finish(final) : timer.refresh());
      for (const message of messages) this.#call.sendMessage(message, sent);
    });
  }
}
