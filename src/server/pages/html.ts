// Markup is made only by the `html` tag, which writes every string as text.

import { hash } from "node:crypto";
import { spellHidden } from "../../delegation/hidden-characters.js";
import { STYLE } from "./style.js";

export class Html {
  constructor(readonly markup: string) {}
}

function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

export function html(literals: TemplateStringsArray, ...values: (Html | string | undefined | false)[]): Html {
  const markup = values.map((value) => (value instanceof Html ? value.markup : escaped(value || "")));
  return new Html(String.raw({ raw: literals }, ...markup));
}

/** Another party's words, with each hidden character spelled out in a mark that text cannot imitate. */
export function shown(text: string, { lines = false } = {}): Html {
  return new Html(`<bdi dir="ltr">${spellHidden(escaped(text), (name) => `<mark>${name}</mark>`, lines)}</bdi>`);
}

const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy": [
    "default-src 'none'",
    `style-src 'sha256-${hash("sha256", STYLE, "base64")}'`,
    "form-action 'self'",
    "frame-ancestors 'none'",
    "base-uri 'none'",
  ].join("; "),
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
};

export interface View {
  status?: number;
  title: string;
  body: Html;
}

export function page(agent: string, { status = 200, title, body }: View): Response {
  const { markup } = html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<title>${title} · ${agent}</title>
<style>${new Html(STYLE)}</style>
<main><header><p>${agent}</p><h1>${title}</h1></header>${body}</main>
</html>`;
  return new Response(markup, { status, headers: { ...HEADERS, "content-type": "text/html; charset=utf-8" } });
}

export function redirect(location: string): Response {
  return new Response(null, { status: 303, headers: { ...HEADERS, location } });
}

export function withCookie(response: Response, cookie: string): Response {
  response.headers.append("set-cookie", cookie);
  return response;
}
