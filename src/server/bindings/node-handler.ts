import type { X509Certificate } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Site } from "../exchange.js";
import type { Limits } from "../limits.js";
import { peerCertificates } from "./certificates.js";
import { HttpCore } from "./http-core.js";
import { BodyBuffer, type HttpPort, type ResponseHeaders, senderLeft, tooLarge } from "./http-port.js";

export class NodePort implements HttpPort {
  readonly headers: ResponseHeaders = {};
  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #limits: Limits;
  readonly target: string;
  #onAbort: (() => void) | undefined;
  #caughtUp: (() => void) | undefined;

  constructor(request: IncomingMessage, response: ServerResponse, limits: Limits, target = request.url ?? "/") {
    this.#request = request;
    this.#response = response;
    this.#limits = limits;
    this.target = target;
  }

  get method(): string {
    return this.#request.method ?? "GET";
  }

  get remoteAddress(): string | undefined {
    return this.#request.socket?.remoteAddress;
  }

  header(name: string): string | undefined {
    const value = this.#request.headers[name];
    return typeof value === "string" ? value : undefined;
  }

  allHeaders(): [string, string][] {
    return Object.entries(this.#request.headers).map(([name, value]) => [name, String(value)]);
  }

  certificates(): readonly X509Certificate[] {
    return peerCertificates(this.#request.socket);
  }

  readBody(): Promise<Uint8Array> {
    const request = this.#request;
    return new Promise((resolve, reject) => {
      if (Number(request.headers["content-length"]) > this.#limits.requestBytes) throw tooLarge(this.#limits);
      if (request.destroyed) throw senderLeft();
      const finish = (error?: Error): void => {
        request.off("data", add).off("end", finish).off("close", left);
        const bytes = body.stop();
        if (error) reject(error);
        else resolve(bytes);
      };
      const body = new BodyBuffer(this.#limits, finish);
      const add = (chunk: Buffer): void => body.add(chunk);
      const left = (): void => finish(senderLeft());
      request.on("data", add).on("end", finish).on("close", left);
    });
  }

  onAbort(listener: () => void): void {
    const response = this.#response;
    const { socket } = this.#request;
    const watching = this.#onAbort !== undefined;
    this.#onAbort = listener;
    if (socket.destroyed) listener();
    if (watching || socket.destroyed) return;
    const closed = (): void => {
      socket.off("close", closed);
      this.#caughtUp?.();
      if (!response.writableEnded) this.#onAbort?.();
    };
    response.on("close", closed);
    // A response that waits behind another on its connection is not told when that closes.
    if (!response.socket) socket.setMaxListeners(0).on("close", closed);
  }

  respond(status: number, body?: string | Uint8Array): void {
    if (body !== undefined) this.headers["content-length"] = `${Buffer.byteLength(body)}`;
    if (status === 408) this.headers.connection = "close";
    this.#open(status);
    this.#finish(body);
    if (!this.#request.complete) this.#discardBody();
  }

  write(text: string): Promise<void> | undefined {
    const response = this.#response;
    if (!response.headersSent) this.#open(200);
    if (response.write(text) || this.#request.socket.destroyed) return undefined;
    return new Promise((resolve) => {
      this.#caughtUp = resolve;
      this.#dropUnless("drain", resolve);
    });
  }

  end(text: string): void {
    if (!this.#response.headersSent) this.#open(200);
    this.#finish(text);
  }

  #open(status: number): void {
    this.#response.writeHead(status, this.headers);
  }

  #finish(body: string | Uint8Array | undefined): void {
    this.#response.end(body);
    if (!this.#response.writableFinished) this.#dropUnless("finish");
  }

  /** A socket's timer starts again whenever the reader takes bytes, and the server destroys a socket that times out. */
  #dropUnless(event: "drain" | "finish", then?: () => void): void {
    const { socket } = this.#response;
    socket?.setTimeout?.(this.#limits.stalledStreamMs);
    this.#response.prependOnceListener(event, () => {
      socket?.setTimeout?.(0);
      then?.();
    });
  }

  /** Closing at once would reset the connection, and a client that is still sending would never read its refusal. */
  #discardBody(): void {
    const request = this.#request;
    const { socket } = request;
    const timer = setTimeout(() => request.complete || socket.destroy(), this.#limits.senderIdleMs).unref();
    request.once("close", () => request.complete && clearTimeout(timer));
  }
}

/** A request listener for `node:http` and `node:https`. It answers every request. */
export function nodeHandler(site: Site): (request: IncomingMessage, response: ServerResponse) => void {
  const core = new HttpCore(site);
  return (request, response) => core.serve(new NodePort(request, response, site.limits));
}
