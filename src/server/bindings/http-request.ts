import type { X509Certificate } from "node:crypto";
import type { Presented } from "../../identity/contract.js";
import { OLDER_EXTENSIONS_HEADER } from "./extensions-header.js";
import type { HttpPort } from "./http-port.js";

/** What an HTTP request shows before its body is read. */
export class HttpRequest implements Presented {
  protected readonly port: HttpPort;
  readonly url: string;

  constructor(port: HttpPort, url: string) {
    this.port = port;
    this.url = url;
  }

  get method(): string {
    return this.port.method;
  }

  get remoteAddress(): string | undefined {
    return this.port.remoteAddress;
  }

  /** The query with its question mark, or nothing. */
  get search(): string {
    const { target } = this.port;
    const start = target.indexOf("?");
    return start === -1 ? "" : target.slice(start);
  }

  header(name: string): string | undefined {
    return (
      this.port.header(name) ?? (name === "a2a-extensions" ? this.port.header(OLDER_EXTENSIONS_HEADER) : undefined)
    );
  }

  certificates(): readonly X509Certificate[] {
    return this.port.certificates();
  }

  /** From the header or the query (specification 3.6.1). Empty when the client named none. */
  askedVersion(): string {
    return (
      this.port.header("a2a-version") || (this.search && new URLSearchParams(this.search).get("A2A-Version")) || ""
    );
  }
}
