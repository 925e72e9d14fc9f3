/** Maintenance works in short transactions beside running servers, and reports after each. */
export interface Progress {
  onProgress?(done: number, total?: number): void;
}
