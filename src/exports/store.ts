export type { Owner, Store } from "../store/contract.js";
export { backUp } from "../store/maintenance/backup.js";
export { copyToPostgres } from "../store/maintenance/copy.js";
export { eraseOwner, listOwners, pruneTasks } from "../store/maintenance/deletion.js";
export type { Progress } from "../store/maintenance/progress.js";
export { pruneAudit } from "../store/maintenance/prune-audit.js";
export { reseal } from "../store/maintenance/reseal.js";
