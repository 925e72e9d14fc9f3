import type { Dispatcher } from "undici";
import type { HttpResponse } from "../net/http.js";

const KEPT_BYTES = 64 * 1024;

/**
 * The client turns a reply into a result or an error. The probe also judges what that leaves out: the status, the
 * headers and the raw body. It makes one request at a time, so the last reply is that of the last call.
 */
export class WireTap {
  /** The start of the last reply. */
  reply: HttpResponse | undefined;
  /** While set, it rewrites the body of each request. */
  mangle: ((body: string) => string) | undefined;

  readonly intercept: Dispatcher.DispatcherComposeInterceptor = (dispatch) => (request, handler) => {
    const { body } = request;
    const reply: HttpResponse = { status: 0, headers: {}, body: Buffer.alloc(0) };
    return dispatch(this.mangle && typeof body === "string" ? { ...request, body: this.mangle(body) } : request, {
      onRequestStart: (controller, context) => handler.onRequestStart?.(controller, context),
      onResponseStart: (controller, status, headers) => {
        this.reply = Object.assign(reply, { status, headers });
        handler.onResponseStart?.(controller, status, headers);
      },
      onResponseData(controller, chunk) {
        const room = KEPT_BYTES - reply.body.length;
        if (room > 0) reply.body = Buffer.concat([reply.body, chunk.subarray(0, room)]);
        handler.onResponseData?.(controller, chunk);
      },
      onResponseEnd: (controller, trailers) => handler.onResponseEnd?.(controller, trailers),
      onResponseError: (controller, error) => handler.onResponseError?.(controller, error),
    });
  };
}
