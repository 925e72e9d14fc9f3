import { type Endpoint, usableEndpoints } from "../client/discovery/endpoints.js";
import type { Inspection } from "../client/discovery/inspect.js";
import { describeUrl } from "../net/http.js";
import { endpointOf } from "../protocol/card/endpoint.js";
import type { AgentInterface } from "../protocol/card-types.js";
import { A2AError, hasCode } from "../protocol/errors.js";
import type { ProbeOptions } from "./options.js";
import { blocked, notRun, type Verdict } from "./report.js";

const MAX_INTERFACES = 16;

/** One of the card's interfaces: where to call it, or what its checks report since it is not called. */
export interface Place {
  label: string;
  endpoint: Endpoint | Verdict;
  /** On an origin that the user has not allowed. */
  elsewhere?: boolean;
}

/** The client's own rule decides where a credential may go. */
export function placesOf({ reading, home }: Pick<Inspection, "reading" | "home">, options: ProbeOptions): Place[] {
  const judge = (entry: AgentInterface, given: ProbeOptions): Endpoint | A2AError => {
    try {
      return usableEndpoints({ ...reading, card: { ...reading.card, supportedInterfaces: [entry] } }, home, given)[0];
    } catch (error) {
      if (hasCode(error, "INVALID_CARD") || hasCode(error, "UNTRUSTED_PEER")) return error;
      throw error;
    }
  };
  const originAlone = { allowOrigins: options.allowOrigins, dangerouslyAllowHttp: true };
  const places = new Map<string, Place>();
  for (const entry of reading.card.supportedInterfaces) {
    if (places.size === MAX_INTERFACES) {
      const endpoint = blocked(`The card has more than the ${MAX_INTERFACES} interfaces that are probed`);
      return [...places.values(), { label: "further interfaces", endpoint }];
    }
    const judged = judge(entry, options);
    const url = endpointOf(entry, home.protocol);
    const label = [
      entry.protocolBinding,
      options.version ?? entry.protocolVersion,
      url instanceof URL ? describeUrl(url) : "(no usable URL)",
      ...(entry.tenant ? [`tenant ${entry.tenant}`] : []),
    ].join(" ");
    places.set(label, {
      label,
      endpoint: judged instanceof A2AError ? unusable(judged) : judged,
      elsewhere: hasCode(judge(entry, originAlone), "UNTRUSTED_PEER"),
    });
  }
  return [...places.values()];
}

function unusable({ code, message }: A2AError): Verdict {
  const reason = message.replace(/^.*? has no interface that can be used: /, "The interface was not called: ");
  return code === "UNTRUSTED_PEER" ? blocked(reason) : notRun(reason);
}
