import { isInternalHost } from "../protocol/card/lint-card.js";
import { openIdConfigurationUrl } from "./issuer-metadata.js";
import type { Verifier } from "./verifier.js";

/** A public agent does not tell the world the names of internal hosts. */
export function mayName(value: string, agentUrl: string): boolean {
  const isInternal = (url: string): boolean =>
    /^https?:/i.test(url) && URL.canParse(url) && isInternalHost(new URL(url).hostname);
  return !isInternal(value) || isInternal(agentUrl);
}

/** What the card and the resource's metadata say of an OAuth issuer. */
export function declareIssuer(
  issuer: string,
  agentUrl: string,
  discoverable: boolean,
): Pick<Verifier, "declaration" | "oauth"> {
  const named = mayName(issuer, agentUrl);
  const description = named
    ? `Issued by ${issuer}`
    : "An OAuth 2 access token. Ask the agent's operator for its issuer";
  return {
    declaration:
      named && discoverable
        ? { openIdConnectSecurityScheme: { openIdConnectUrl: openIdConfigurationUrl(issuer) } }
        : { httpAuthSecurityScheme: { scheme: "Bearer", description } },
    oauth: named ? { authorizationServer: issuer } : {},
  };
}
