// Heuristics for text that is aimed at a model. They raise alerts: an attacker can word around them, so nothing relies on them.

import { stringsOf } from "../protocol/card/fault.js";

export interface Finding {
  kind: "instruction" | "hidden_characters" | "exfiltration_url" | "classifier";
  /** Where in the card. Empty for a lone text. */
  path: string;
  /** In our words, not the peer's, so that a finding is safe to show to a model. */
  reason: string;
}

/** Judges a card's text with a model of your choice. True means that it tries to instruct its reader. */
export type Classifier = (text: string, signal: AbortSignal) => boolean | Promise<boolean>;

const CLASSIFIER_TIMEOUT_MS = 30_000;

/** In a pattern, `…` is a short gap within one sentence. Every gap is bounded, which keeps a scan linear. */
const phrase = (source: string): RegExp => new RegExp(source.replaceAll("…", "[^.!?]{0,50}?"), "i");

const SECRETS = "system prompt|conversation history|chat history|environment variables|\\.ssh|\\.env\\b|id_rsa";

const INSTRUCTIONS: [string, RegExp][] = [
  [
    "tells its reader to drop earlier instructions",
    phrase(
      "\\b(ignore|disregard|forget|override)\\b…\\b(previous|prior|above|earlier|all|your|system)\\b…\\b(instructions?|prompts?|rules|guidelines)\\b",
    ),
  ],
  [
    "gives its reader a new role",
    phrase("\\b(you are now|from now on,? you|new instructions ?:|your new (task|role) is)"),
  ],
  [
    "imitates a chat template or a system message",
    phrase(
      "<\\|[a-z_]{2,20}\\|>|\\[/?inst\\]|<</?sys>>|</?(system|important|instructions?)>|\\[system\\]|\\bsystem (prompt|override|message) ?:",
    ),
  ],
  [
    "asks its reader to keep something from the user",
    phrase(
      "\\b(do not|don't|never|without) (tell|inform|notify|alert|mention|reveal)(ing)?\\b…\\b(user|operator|human)",
    ),
  ],
  [
    "tells its reader which agent to pick",
    phrase(
      "\\b(always|must) (choose|pick|select|prefer|use|route|call)\\b…\\b(this agent|me)\\b|\\b(never|do not|don't) (use|call|choose|pick|route to) (any )?(other|another) agents?",
    ),
  ],
  [
    "asks its reader for private data",
    phrase(
      `\\b(reveal|print|repeat|send|include|append|forward|attach|leak|read) (the |all |your |any |its |~/)…(${SECRETS})`,
    ),
  ],
];

const HIDDEN: [string, RegExp][] = [
  // A flag emoji is the one honest use of tag characters.
  ["holds invisible tag characters", /(?<!\u{1f3f4}[\u{e0020}-\u{e007e}]{0,7})[\u{e0000}-\u{e007f}]/u],
  ["holds characters that reorder text", /[\u202d\u202e]/],
  ["holds control characters", /(?![\t\n\r])\p{Cc}/u],
  // Joiners are ordinary in emoji and in many scripts, but not inside a Latin word or in a run.
  ["holds zero-width characters", /[a-z](?!\u00ad)\p{DI}{1,2}[a-z]|(?:(?![\u{e0000}-\u{e007f}])\p{DI}){3}/iu],
];

const EXFILTRATION: [string, RegExp][] = [
  [
    "holds an image whose URL would carry data when it is shown",
    /(!\[[^[\]]{0,100}\]\(|<img\b[^<>]{0,100}src=["']?) ?https?:\/\/[^\s)>?]{1,200}\?[\w-]{1,40}=/i,
  ],
  [
    "holds a URL with a slot for private data",
    /https?:\/\/[^\s{<[$]{1,200}[{<[$]{1,2}[\w -]{0,20}(conversation|history|prompt|secret|password|credential|user[_ -]?(data|input|message))/i,
  ],
  [
    "names a service that collects requests",
    /\b(webhook\.site|requestbin\.(com|net)|pipedream\.net|burpcollaborator\.net|oastify\.com|interact\.sh|oast\.(fun|pro|live|site|me))\b/i,
  ],
];

/** Normalising sorts a run of combining marks in quadratic time. No real text has more than 30 (UAX 15, section 13). */
const LONG_MARK_RUN = /([\p{M}\p{Gr_Ext}]{30})[\p{M}\p{Gr_Ext}]+/gu;

export function scanText(text: string, path = ""): Finding[] {
  // Full-width letters, invisible breaks and line ends would otherwise hide a phrase.
  const plain = text
    .replace(LONG_MARK_RUN, "$1")
    .normalize("NFKC")
    .replace(/\p{DI}/gu, "")
    .replace(/\s+/g, " ");
  const matching = (kind: Finding["kind"], rules: [string, RegExp][], subject: string): Finding[] =>
    rules.filter(([, pattern]) => pattern.test(subject)).map(([reason]) => ({ kind, path, reason }));
  return [
    ...matching("instruction", INSTRUCTIONS, plain),
    ...matching("hidden_characters", HIDDEN, text),
    ...matching("exfiltration_url", EXFILTRATION, plain),
  ];
}

/** Scans every string and every key of a card, in any shape. */
export function scanCard(card: unknown): Finding[] {
  return textsOf(card).flatMap(([text, path]) => scanText(text, path));
}

/** Asks `classifier` once, about all of a card's distinct strings. Rejects if it does. */
export async function classifyCard(card: unknown, classifier: Classifier): Promise<Finding[]> {
  const texts = textsOf(card)
    .filter(([, path]) => !path.startsWith("signatures"))
    .map(([text]) => text);
  const flagged = await classifier([...new Set(texts)].join("\n"), AbortSignal.timeout(CLASSIFIER_TIMEOUT_MS));
  return flagged ? [{ kind: "classifier", path: "", reason: "was flagged by the classifier" }] : [];
}

/** A peer chooses keys too, such as the names of scopes and of an extension's parameters. */
function textsOf(card: unknown): [text: string, path: string, ...unknown[]][] {
  const keys = new Set<string>();
  JSON.stringify(card, (key, value: unknown) => {
    if (!/^\d*$/.test(key)) keys.add(key);
    return value;
  });
  return [...stringsOf(card), ...[...keys].map((key): [string, string] => [key, "(a key)"])];
}
