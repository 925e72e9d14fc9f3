import { isInternalHost } from "../protocol/card/lint-card.js";
import { findSecrets } from "../protocol/card/secrets.js";

const ADDRESS = "[internal address]";
const SECRET = "[removed]";

/** Those that name a host. In another, such as `s3://bucket` or an extension's URI, a single word is no address. */
const SCHEMES =
  "https?|wss?|grpcs?|tcp|udp|tls|s?ftp|ssh|smtps?|ldaps?|amqps?|mqtts?|nats|kafka|rediss?|postgres|postgresql|mysql|mongodb";
const URLS = new RegExp(String.raw`\b(?:${SCHEMES})(?:\+\w{1,20})?://[^\s"'<>(),;]+`, "gi");
const HOSTS = /(?<![\w.-])(\[[\da-f:]{2,39}\]|\w(?:[\w.-]{0,251}\w)?)(:\d{2,5}\b)?/gi;

/** Takes internal addresses and secrets out of what the upstream says about itself. */
export class Mask {
  readonly #home: URL;

  /** `home` counts as internal, whatever it looks like. */
  constructor(home: URL) {
    this.#home = home;
  }

  text(text: string, key = ""): string {
    const masked = text
      .replace(URLS, (url) => (this.#isInternal(URL.parse(url)?.hostname ?? "") ? ADDRESS : url))
      .replace(HOSTS, (word, host, port) => (isHost(host, port) && this.#isInternal(host) ? ADDRESS : word));
    return findSecrets({ [key]: masked }).length > 0 ? SECRET : masked;
  }

  json<Value>(value: Value): Value {
    return (
      JSON.parse(JSON.stringify([value]), (key, item) => (typeof item === "string" ? this.text(item, key) : item))[0] ??
      undefined
    );
  }

  /** For a value that is of no use once a part of it is gone. */
  whole(text: string | undefined): string | undefined {
    return text && this.text(text) === text ? text : undefined;
  }

  #isInternal(host: string): boolean {
    return host.toLowerCase() === this.#home.hostname || isInternalHost(host.toLowerCase());
  }
}

/** A plain word or a number is not taken for a host, unless a likely port follows the word. */
function isHost(word: string, port = ""): boolean {
  if (word.startsWith("[")) return word.includes("::") || word.split(":").length === 8;
  if (/^\d/.test(word)) return /^\d+(\.\d+){3}$|\.[a-z]+$/i.test(word);
  return word.includes(".") || port.length > 4 || (port !== "" && word === "localhost");
}
