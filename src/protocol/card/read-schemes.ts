import type { OAuthFlow, OAuthFlows, SecurityScheme } from "../card-types.js";
import { isObject } from "../proto-json.js";
import { compact, type Field } from "./field.js";

type Reader = (field: Field, description: string | undefined) => SecurityScheme | undefined;

const FLOWS = ["authorizationCode", "clientCredentials", "deviceCode", "implicit", "password"] as const;

const apiKey: Reader = (field, description) => ({
  apiKeySecurityScheme: compact({
    description,
    location: field.get("location", "in").text()?.toLowerCase() ?? "header",
    name: field.get("name").required().text() ?? "",
  }),
});

const http =
  (implied?: string): Reader =>
  (field, description) => {
    const scheme = field.get("scheme").text() || implied;
    const bearerFormat = field.get("bearerFormat").text() || undefined;
    return scheme ? { httpAuthSecurityScheme: compact({ description, scheme, bearerFormat }) } : undefined;
  };

const oauth2: Reader = (field, description) => ({
  oauth2SecurityScheme: compact({
    description,
    flows: flowsOf(field),
    oauth2MetadataUrl: field.get("oauth2MetadataUrl").text() || undefined,
  }),
});

const openIdConnect: Reader = (field, description) => ({
  openIdConnectSecurityScheme: compact({
    description,
    openIdConnectUrl: field.get("openIdConnectUrl").required().text() ?? "",
  }),
});

const mtls: Reader = (_field, description) => ({ mtlsSecurityScheme: compact({ description }) });

const WRAPPERS: [string, Reader][] = [
  ["apiKeySecurityScheme", apiKey],
  ["httpAuthSecurityScheme", http()],
  ["oauth2SecurityScheme", oauth2],
  ["openIdConnectSecurityScheme", openIdConnect],
  ["mtlsSecurityScheme", mtls],
];

/** By OpenAPI's `type` or the preview's scheme name, in lower case without punctuation. */
const TYPES = new Map<string, Reader>([
  ["apikey", apiKey],
  ["http", http()],
  ["httpauth", http()],
  ["bearer", http("Bearer")],
  ["jwt", http("Bearer")],
  ["basic", http("Basic")],
  ["oauth2", oauth2],
  ["oauth", oauth2],
  ["openidconnect", openIdConnect],
  ["oidc", openIdConnect],
  ["mutualtls", mtls],
  ["mtls", mtls],
]);

/** A scheme in 1.0's wrapped form or in OpenAPI's. `type` stands in for a missing `type` field. */
export function readScheme(field: Field, type = ""): SecurityScheme | undefined {
  const read = (reader: Reader | undefined, body: Field): SecurityScheme | undefined =>
    reader?.(body, body.get("description").text() || undefined);
  for (const [wrapper, reader] of WRAPPERS) {
    const body = field.get(wrapper);
    if (isObject(body.value)) return read(reader, body);
  }
  const name = field.get("type").text() ?? type;
  return read(TYPES.get(name.toLowerCase().replace(/[^a-z\d]/g, "")), field);
}

function flowsOf(scheme: Field): OAuthFlows {
  const flows = scheme.get("flows");
  // The preview has no flows: its URLs stand in the scheme itself.
  if (!flows.isSet && scheme.get("tokenUrl").isSet) {
    return { [scheme.get("authorizationUrl").isSet ? "authorizationCode" : "clientCredentials"]: flowOf(scheme) };
  }
  flows.required();
  return Object.fromEntries(
    FLOWS.filter((name) => flows.get(name).isSet).map((name) => [name, flowOf(flows.get(name))]),
  );
}

function flowOf(flow: Field): OAuthFlow {
  const url = (name: string): string | undefined => flow.get(name).text() || undefined;
  const scopes = flow.get("scopes");
  return compact({
    authorizationUrl: url("authorizationUrl"),
    deviceAuthorizationUrl: url("deviceAuthorizationUrl"),
    tokenUrl: url("tokenUrl"),
    refreshUrl: url("refreshUrl"),
    scopes: Object.fromEntries(
      Array.isArray(scopes.value)
        ? scopes.texts().map((scope) => [scope, ""])
        : scopes.entries().map(([scope, description]) => [scope, description.text() ?? ""]),
    ),
    pkceRequired: flow.get("pkceRequired").flag() || undefined,
  });
}
