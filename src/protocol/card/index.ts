export { cardFor, type PublishedCard } from "./card-for.js";
export { type CardFault, describeFaults, isSerious } from "./fault.js";
export { type LintOptions, lintCard } from "./lint-card.js";
export { type CardReading, readCard } from "./read-card.js";
