export interface ChainFault {
  kind: "edited" | "removed" | "reordered" | "cut" | "missing_writer" | "checkpoint";
  writer?: string;
  /** The first record that it concerns. */
  seq?: number;
  message: string;
}

export interface Verdict {
  ok: boolean;
  records: number;
  writers: number;
  /** Records that retention removed, as the store's signed anchors show. */
  pruned: number;
  checkpoints: number;
  /** The first hundred. */
  faults: ChainFault[];
  faultCount: number;
  /** What could be wrong although no fault was found. */
  unchecked: string[];
}
