import { choosePresenter } from "../credentials/choose.js";
import type { ConnectOptions } from "../options.js";
import type { DiscoverOptions } from "./discover.js";

/** The options for discovery, with the caller's credential ready for a card that needs one. */
export function withCardCredential(url: string | URL, options: ConnectOptions): DiscoverOptions {
  const presenter = choosePresenter(options.auth, String(url));
  return {
    ...options,
    tls: (options.tls || presenter.certificate) && { ...options.tls, ...presenter.certificate },
    cardHeaders: options.auth && ((method, target) => presenter.headers({ method, url: target })),
  };
}
