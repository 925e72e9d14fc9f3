import type { Logger } from "pino";

/** Work that repeats, never overlaps itself, and does not keep the process alive. */
export class Routine {
  readonly #timer: NodeJS.Timeout;
  #running: Promise<void> | undefined;
  #failing = false;

  /** `what` ends the sentence "Could not ...". */
  constructor(
    private readonly what: string,
    everyMs: number,
    private readonly log: Logger,
    private readonly work: () => Promise<unknown>,
  ) {
    this.#timer = setInterval(() => {
      this.#running ??= this.#run().then(() => (this.#running = undefined));
    }, everyMs).unref();
  }

  /** Does the work one last time. */
  async finish(): Promise<void> {
    clearInterval(this.#timer);
    await this.#running;
    await this.#run();
  }

  async #run(): Promise<void> {
    try {
      await this.work();
      this.#failing = false;
    } catch (err) {
      if (!this.#failing) this.log.error({ err }, `Could not ${this.what}`);
      this.#failing = true;
    }
  }
}
