import { Dispatcher } from "undici";

type Handler = (request: Request) => Promise<Response>;

/** Hands the client's requests to a fetch handler, so that both sides run their real encoding with no socket. */
export class FetchDispatcher extends Dispatcher {
  readonly #handle: Handler;

  constructor(handle: Handler) {
    super();
    this.#handle = handle;
  }

  override dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
    const controller = new Controller();
    handler.onRequestStart?.(controller, undefined);
    this.#exchange(options, handler, controller).catch((error) => handler.onResponseError?.(controller, error));
    return true;
  }

  async #exchange(
    { origin, path, method, headers, body }: Dispatcher.DispatchOptions,
    handler: Dispatcher.DispatchHandler,
    controller: Controller,
  ): Promise<void> {
    const { signal } = controller;
    const request = new Request(`${origin}${path}`, { method, headers, body, signal } as RequestInit);
    // A Request stops following its signal once it is collected.
    controller.request = request;
    const response = await this.#handle(request);
    handler.onResponseStart?.(controller, response.status, Object.fromEntries(response.headers));
    for await (const chunk of response.body ?? []) {
      signal.throwIfAborted();
      handler.onResponseData?.(controller, Buffer.from(chunk));
      await controller.resumed?.promise;
    }
    handler.onResponseEnd?.(controller, {});
  }
}

class Controller implements Dispatcher.DispatchController {
  request: Request | undefined;
  resumed: PromiseWithResolvers<void> | undefined;
  readonly #abort = new AbortController();
  readonly signal = this.#abort.signal;

  get aborted(): boolean {
    return this.signal.aborted;
  }

  get paused(): boolean {
    return this.resumed !== undefined;
  }

  get reason(): Error | null {
    return this.signal.reason ?? null;
  }

  abort(reason: Error): void {
    this.#abort.abort(reason);
    this.resume();
  }

  pause(): void {
    this.resumed ??= Promise.withResolvers();
  }

  resume(): void {
    this.resumed?.resolve();
    this.resumed = undefined;
  }
}
