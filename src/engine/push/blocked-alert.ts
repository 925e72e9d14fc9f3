import type { Alert } from "../../audit/alert.js";
import type { Registration } from "./registration.js";

const ACTIONS = {
  registration: "If the receiver is legitimate, add its origin to the allow-list. If not, look into this caller.",
  delivery: "The URL passed when it was registered. Check whether the allow-list or the name's addresses changed.",
};

export function blockedWebhookAlert(
  { caller, tenant }: Pick<Registration, "caller" | "tenant">,
  stage: keyof typeof ACTIONS,
  reason: string,
): Alert {
  const message = `A webhook was blocked at ${stage}. ${reason}`;
  return { type: "blocked_webhook", subject: caller, message, action: ACTIONS[stage], details: { stage, tenant } };
}
