export { type Canary, createCanary, findCanaries, findCanariesInFile, type Sighting } from "../content/canary.js";
export { type ChannelOptions, Channels } from "../content/channels.js";
export type { PeerFile, ReadOptions } from "../content/peer-file.js";
export { type Classifier, type Finding, scanCard, scanText } from "../content/scanner.js";
export { type Spotlight, type SpotlightMode, spotlight } from "../content/spotlight.js";
export { OutboundGuard } from "../net/guard.js";
