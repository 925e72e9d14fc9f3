// The forms of a card that a signature may cover. Each is made from the card as published, never the normalised one.

import { isObject } from "../proto-json.js";
import type { PublishedCard } from "./card-for.js";

/** Protobuf field presence (specification 5.7). A REQUIRED or `optional` field is kept even with its default value. */
interface Shape {
  kept?: string;
  plain?: string;
  /** The messages in a field, whether it holds one or a list. */
  inner?: Record<string, Shape>;
  /** The messages in a map's values. */
  maps?: Record<string, Shape>;
  /** Protobuf has room for only the first of these fields that is set. */
  oneOf?: true;
}

const oneOf = (inner: Record<string, Shape>): Shape => ({ kept: Object.keys(inner).join(" "), inner, oneOf: true });

const REQUIREMENT: Shape = { plain: "schemes", maps: { schemes: { plain: "list" } } };

const FLOWS = oneOf({
  authorizationCode: { kept: "authorizationUrl tokenUrl scopes", plain: "refreshUrl pkceRequired" },
  clientCredentials: { kept: "tokenUrl scopes", plain: "refreshUrl" },
  implicit: { plain: "authorizationUrl refreshUrl scopes" },
  password: { plain: "tokenUrl refreshUrl scopes" },
  deviceCode: { kept: "deviceAuthorizationUrl tokenUrl scopes", plain: "refreshUrl" },
});

const SCHEME = oneOf({
  apiKeySecurityScheme: { kept: "location name", plain: "description" },
  httpAuthSecurityScheme: { kept: "scheme", plain: "description bearerFormat" },
  oauth2SecurityScheme: { kept: "flows", plain: "description oauth2MetadataUrl", inner: { flows: FLOWS } },
  openIdConnectSecurityScheme: { kept: "openIdConnectUrl", plain: "description" },
  mtlsSecurityScheme: { plain: "description" },
});

const CARD: Shape = {
  kept: "name description supportedInterfaces provider version documentationUrl capabilities defaultInputModes defaultOutputModes skills iconUrl",
  plain: "securitySchemes securityRequirements",
  maps: { securitySchemes: SCHEME },
  inner: {
    supportedInterfaces: { kept: "url protocolBinding protocolVersion", plain: "tenant" },
    provider: { kept: "url organization" },
    securityRequirements: REQUIREMENT,
    capabilities: {
      kept: "streaming pushNotifications extendedAgentCard",
      plain: "extensions",
      inner: { extensions: { kept: "params", plain: "uri description required" } },
    },
    skills: {
      kept: "id name description tags",
      plain: "examples inputModes outputModes securityRequirements",
      inner: { securityRequirements: REQUIREMENT },
    },
  },
};

/** The card as it stands, which is what a signer without protobuf covers. */
export function literalForm({ signatures: _signatures, ...card }: PublishedCard): PublishedCard {
  return card;
}

/** Specification 8.4.1: without default values. Unknown fields stay, so that they are covered. */
export function specificationForm(card: PublishedCard): PublishedCard {
  return withoutDefaults(literalForm(card), CARD, true) as PublishedCard;
}

/**
 * What the official SDKs cover: 1.0's fields alone, with nothing empty, so a requirement without scopes is lost.
 * The JS SDK also loses `securitySchemes` when its card is the typed one.
 */
export function officialSdkForms(card: PublishedCard): PublishedCard[] {
  const form = (withoutEmpties(withoutDefaults(card, CARD, false)) ?? {}) as PublishedCard;
  const { securitySchemes: _lost, ...typed } = form;
  return [form, typed];
}

function withoutDefaults(value: unknown, shape: Shape, keepUnknown: boolean): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutDefaults(item, shape, keepUnknown));
  if (!isObject(value)) return value;
  const plain = shape.plain?.split(" ") ?? [];
  const known = [...(shape.kept?.split(" ") ?? []), ...plain];
  const fields = known
    .filter((name) => value[name] != null && !(plain.includes(name) && isDefault(value[name])))
    .map((name): [string, unknown] => {
      const [field, inner, values] = [value[name], shape.inner?.[name], shape.maps?.[name]];
      if (!values || !isObject(field)) return [name, inner ? withoutDefaults(field, inner, keepUnknown) : field];
      const members = Object.entries(field).map(([key, item]) => [key, withoutDefaults(item, values, keepUnknown)]);
      return [name, Object.fromEntries(members)];
    });
  if (!keepUnknown) return Object.fromEntries(shape.oneOf ? fields.slice(0, 1) : fields);
  return Object.fromEntries([...fields, ...Object.entries(value).filter(([name]) => !known.includes(name))]);
}

function isDefault(value: unknown): boolean {
  return value === "" || value === false || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
}

function withoutEmpties(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value === "" ? undefined : (value ?? undefined);
  const members = Object.entries(value)
    .map(([key, item]) => [key, withoutEmpties(item)])
    .filter(([, item]) => item !== undefined);
  if (members.length === 0) return undefined;
  return Array.isArray(value) ? members.map(([, item]) => item) : Object.fromEntries(members);
}
