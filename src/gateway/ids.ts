import type { Runtime } from "../engine/runtime.js";
import type { TaskContext } from "../engine/task-context.js";
import { digestOf } from "../protocol/digest.js";
import type { GatewayOptions } from "./options.js";

const SPACE = "gateway ids";

type Owned = Pick<TaskContext, "owner" | "id" | "contextId">;

/** Maps one owner's task and context ids to the upstream's. Nothing maps back: the upstream's ids are never shown. */
export class Ids {
  readonly #runtime: Runtime;
  readonly #makesContextIds: boolean;
  readonly #retentionMs: number | undefined;

  constructor(runtime: Runtime, { upstream, retentionMs }: GatewayOptions) {
    this.#runtime = runtime;
    this.#makesContextIds = upstream.makesContextIds === true;
    this.#retentionMs = retentionMs;
  }

  /** It is derived from the owner, so it needs a write only if the upstream answers with another. */
  async context({ owner, contextId }: Owned): Promise<string | undefined> {
    const key = this.#key("context", owner, contextId);
    return (await this.#runtime.store.entries.get(SPACE, key)) ?? (this.#makesContextIds ? undefined : asUuid(key));
  }

  /** A task that never reached the upstream is left out. */
  async tasks({ owner }: Owned, ids: readonly string[]): Promise<string[]> {
    const found = ids.map((id) => this.#runtime.store.entries.get(SPACE, this.#key("task", owner, id)));
    return (await Promise.all(found)).flatMap((id) => id ?? []);
  }

  rememberTask({ owner, id }: Owned, theirs: string): void {
    this.#put(this.#key("task", owner, id), theirs);
  }

  rememberContext({ owner, contextId }: Owned, theirs: string): void {
    const key = this.#key("context", owner, contextId);
    if (theirs !== asUuid(key)) this.#put(key, theirs);
  }

  /** It is queued ahead of the event that it comes with, so it shares that commit and nothing waits for it. */
  #put(key: string, value: string): void {
    const { store, limits, log } = this.#runtime;
    const expiresAt = this.#retentionMs && Date.now() + limits.turnMs + this.#retentionMs;
    store.entries.put(SPACE, key, value, { expiresAt }).catch((err) => log.error({ err }, "An id was not stored"));
  }

  #key(kind: string, owner: string, id: string): string {
    return digestOf([kind, this.#runtime.agent, owner, id]).slice(0, 32);
  }
}

/** Some agents take only a UUID for a context. */
function asUuid(hex: string): string {
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20)}`;
}
