// For work that is safe to do twice: these send one message to more than one agent.

import { isDeepStrictEqual } from "node:util";
import { A2AError, badConfiguration, hasCode } from "../protocol/errors.js";
import type { Content } from "../protocol/parts.js";
import { isTerminal } from "../protocol/states.js";
import type { Part } from "../protocol/types.js";
import type { SendOptions } from "./options.js";
import type { Peer } from "./peer.js";
import type { Run } from "./run.js";
import type { RunResult } from "./run-result.js";

/** A task or a context exists at one agent only. */
export type RepeatOptions = Omit<SendOptions, "taskId" | "contextId" | "referenceTaskIds">;

export interface CompareOptions extends RepeatOptions {
  /** By default, two outcomes agree when their text, data and files are equal. */
  agree?: (first: RunResult, other: RunResult) => boolean | Promise<boolean>;
}

/**
 * The result of the first agent that gives one. A question or a cancellation is a decision and not a fault, so it
 * is not taken to the next agent. Rejects with the last agent's error.
 */
export async function sendWithFallback(
  peers: readonly Peer[],
  content: Content,
  options: RepeatOptions = {},
): Promise<RunResult> {
  let failure: unknown = badConfiguration("sendWithFallback needs at least one peer.");
  for (const peer of peers) {
    let run: Run | undefined;
    try {
      run = peer.send(content, options);
      await run.started();
      return await run;
    } catch (error) {
      if (hasCode(error, "TASK_PAUSED") || hasCode(error, "TASK_CANCELED")) throw error;
      await abandon(run);
      if (!(error instanceof A2AError)) throw error;
      failure = error;
    }
  }
  throw failure;
}

/** The first agent's result, if every agent gives one and they agree. Else it rejects, with CONTRACT_VIOLATION if they differ. */
export async function sendAndCompare(
  peers: readonly Peer[],
  content: Content,
  options: CompareOptions = {},
): Promise<RunResult> {
  if (peers.length < 2) throw badConfiguration("sendAndCompare needs at least two peers.");
  const { agree = sameContent } = options;
  const runs = peers.map((peer) => peer.send(content, options));
  try {
    const [first, ...others] = (await Promise.all(runs.map((run) => run.started().then(() => run)))) as [
      RunResult,
      ...RunResult[],
    ];
    for (const [index, other] of others.entries()) {
      if (await agree(first, other)) continue;
      const message = `The results of ${peers[0]?.url} and ${peers[index + 1]?.url} differ`;
      throw new A2AError("CONTRACT_VIOLATION", message, { task: first.task, cause: [first, other] });
    }
    return first;
  } catch (error) {
    await Promise.all(runs.map(abandon));
    throw error;
  }
}

/** Nobody waits for this task any more. Its agent may be the one that is failing, so a refusal is no news. */
async function abandon(run: Run | undefined): Promise<void> {
  await run?.started().catch(() => undefined);
  if (run?.task && !isTerminal(run.task.status.state)) await run.cancel().catch(() => undefined);
}

function sameContent(first: RunResult, other: RunResult): boolean {
  const content = ({ metadata: _, filename: __, mediaType: ___, ...rest }: Part): object => rest;
  return isDeepStrictEqual(first.parts.map(content), other.parts.map(content));
}
