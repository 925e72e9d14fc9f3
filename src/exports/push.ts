export type { Inbox, InboxConfig, InboxOptions } from "../client/receiver/inbox.js";
export type { ReceiverLimits } from "../client/receiver/limits.js";
export { createReceiver, type Receiver, type ReceiverOptions } from "../client/receiver/receiver.js";
export { type GuardOptions, OutboundGuard } from "../net/guard.js";
