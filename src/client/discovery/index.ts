export { type SignatureVerdict, signCard, verifyCard } from "../../identity/card-signature.js";
export { type CardFault, type CardReading, cardFor, lintCard, readCard } from "../../protocol/card/index.js";
export { type Approval, type ApproveOptions, approveCard } from "./approve.js";
export type { DriftDetails } from "./card-alerts.js";
export { type DiscoverOptions, type Discovery, discover, type Endpoint } from "./discover.js";
export type { CardChange } from "./drift.js";
