export interface Entry {
  key: string;
  value: string;
}

export interface EntryOptions {
  /** From then on the entry counts as absent, and the store removes it in time. */
  expiresAt?: number;
}

/** Small shared values by space and key: API keys, signing keys, used proofs and grants, alerts. */
export interface EntryStore {
  get(space: string, key: string): Promise<string | undefined>;
  put(space: string, key: string, value: string, options?: EntryOptions): Promise<void>;
  /** Writes only if the entry now holds `expected`, or is absent when that is undefined. Atomic across replicas. */
  swap(
    space: string,
    key: string,
    expected: string | undefined,
    value: string,
    options?: EntryOptions,
  ): Promise<boolean>;
  delete(space: string, key: string): Promise<boolean>;
  /** In the byte order of the keys. `after` continues from a key, in the direction of the listing. */
  list(space: string, query: { after?: string; limit: number; descending?: boolean }): Promise<Entry[]>;
}
