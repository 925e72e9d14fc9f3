import { ANY_PUBLIC_HOST } from "../net/allow-list.js";
import { type GuardOptions, OutboundGuard } from "../net/guard.js";
import { badConfiguration } from "../protocol/errors.js";

export interface PushDestinations extends Omit<GuardOptions, "allow"> {
  /** Where every tenant's webhooks may point: origins, wildcard domains, and private ranges that those may be in. */
  allow?: readonly string[];
  /** More entries for single tenants, by the tenant of the caller's credential. */
  tenants?: Readonly<Record<string, readonly string[]>>;
  /** Lets any caller make this server post to any public HTTPS host. */
  dangerouslyAllowAnyPublicHost?: boolean;
}

const NETWORK_OPTIONS: readonly string[] = ["proxy", "ca", "resolve", "dial"] satisfies (keyof GuardOptions)[];

/** One guard for each allow-list. */
export class PushGuards {
  /** Whether any webhook could be allowed. */
  readonly allowSome: boolean;
  readonly #shared: OutboundGuard;
  readonly #byTenant = new Map<string | undefined, OutboundGuard>();

  constructor({ allow = [], tenants = {}, dangerouslyAllowAnyPublicHost, ...network }: PushDestinations) {
    const unknown = Object.keys(network).find((name) => !NETWORK_OPTIONS.includes(name));
    if (unknown) throw badConfiguration(`push.${unknown} is not an option. docs/push.md lists the options.`);
    const entries = [allow, ...Object.values(tenants)].flatMap((list) => {
      if (Array.isArray(list) && list.every((entry) => typeof entry === "string")) return list;
      throw badConfiguration("push.allow, and each tenant's value in push.tenants, must be a list of strings");
    });
    if (entries.includes(ANY_PUBLIC_HOST)) {
      throw badConfiguration(
        'A webhook allow-list cannot hold "*". List the receivers, or set push.dangerouslyAllowAnyPublicHost.',
      );
    }
    const shared = dangerouslyAllowAnyPublicHost === true ? [...allow, ANY_PUBLIC_HOST] : allow;
    this.allowSome = shared.length + entries.length > 0;
    this.#shared = new OutboundGuard({ ...network, allow: shared });
    for (const [tenant, own] of Object.entries(tenants)) {
      this.#byTenant.set(tenant, new OutboundGuard({ ...network, allow: [...shared, ...own] }));
    }
  }

  for(tenant: string | undefined): OutboundGuard {
    return this.#byTenant.get(tenant) ?? this.#shared;
  }

  async close(): Promise<void> {
    await Promise.all([this.#shared, ...this.#byTenant.values()].map((guard) => guard.close()));
  }
}
