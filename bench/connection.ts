import { once } from "node:events";
import { connect, type Socket } from "node:net";

const SILENCE_LIMIT_MS = 60_000;

/**
 * One keep-alive HTTP/1.1 connection, with one request at a time. The fastest client libraries spend about as much
 * on a call as the fastest server here, so with them the benchmark would measure itself.
 */
export class Connection {
  readonly #socket: Socket;
  readonly #head: string;
  #received: Buffer | undefined;
  #pending: { resolve(body: string): void; reject(error: Error): void } | undefined;

  static async open(port: number): Promise<Connection> {
    const socket = connect({ host: "127.0.0.1", port, noDelay: true, timeout: SILENCE_LIMIT_MS });
    await once(socket, "connect");
    return new Connection(socket, port);
  }

  private constructor(socket: Socket, port: number) {
    this.#socket = socket;
    this.#head = `HTTP/1.1\r\nhost: 127.0.0.1:${port}\r\ncontent-type: application/json\r\n`;
    socket.on("data", (bytes: Buffer) => this.#receive(bytes));
    socket.on("timeout", () => socket.destroy(new Error("The server stopped answering")));
    socket.on("error", (error) => this.#pending?.reject(error));
    socket.on("close", () => this.#pending?.reject(new Error("The server closed the connection")));
  }

  /** Gives the body of the answer, and rejects unless its status is 200. */
  post(token: string, body: string, path = "/", version = "1.0"): Promise<string> {
    return new Promise((resolve, reject) => {
      this.#pending = { resolve, reject };
      const head = `POST ${path} ${this.#head}a2a-version: ${version}\r\nauthorization: Bearer ${token}\r\n`;
      this.#socket.write(`${head}content-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
    });
  }

  close(): void {
    this.#socket.destroy();
  }

  #receive(bytes: Buffer): void {
    const received = this.#received ? Buffer.concat([this.#received, bytes]) : bytes;
    this.#received = received;
    const headEnd = received.indexOf("\r\n\r\n");
    if (headEnd === -1) return;
    const head = received.toString("latin1", 0, headEnd);
    const length = /^content-length: *(\d+)/im.exec(head)?.[1];
    const rest = received.subarray(headEnd + 4);
    if (length !== undefined && rest.length < Number(length)) return;
    const body = (length === undefined ? joinChunks(rest) : rest)?.toString();
    if (body === undefined) return;
    this.#received = undefined;
    if (head.startsWith("HTTP/1.1 200")) this.#pending?.resolve(body);
    else this.#pending?.reject(new Error(`${head}\n\n${body}`));
  }
}

/** Decodes a chunked body (RFC 9112, 7.1), or gives nothing while it is incomplete. */
function joinChunks(bytes: Buffer): Buffer | undefined {
  const chunks: Buffer[] = [];
  for (let at = 0; ;) {
    const lineEnd = bytes.indexOf("\r\n", at);
    if (lineEnd === -1) return undefined;
    const size = Number.parseInt(bytes.toString("latin1", at, lineEnd), 16);
    at = lineEnd + 2 + size + 2;
    if (at > bytes.length) return undefined;
    if (size === 0) return Buffer.concat(chunks);
    chunks.push(bytes.subarray(lineEnd + 2, at - 2));
  }
}
