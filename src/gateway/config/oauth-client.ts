import * as z from "zod";
import type { OAuthClientOptions } from "../../identity/oauth-client.js";
import { fileIn, flag, text, texts } from "./fields.js";

type Shape = { [Name in keyof OAuthClientOptions]-?: z.ZodType<OAuthClientOptions[Name]> };

/** How the gateway logs in at an issuer. */
export function oauthClientFields(folder: string): Shape {
  const file = fileIn(folder);
  return {
    issuer: text,
    metadata: z
      .record(text, z.union([text, texts, flag]))
      .optional()
      .describe("In place of the discovery document"),
    clientId: text,
    clientSecret: text.optional(),
    privateKey: z.strictObject({ key: file, kid: text.optional(), audience: text.optional() }).optional(),
    certificate: z.strictObject({ cert: file, key: file, ca: file.optional() }).optional(),
  };
}
