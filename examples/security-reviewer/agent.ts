import { setImmediate as letOthersRun } from "node:timers/promises";
import { type Agent, type Auth, defineAgent, skill } from "a2a-legate";
import { BadDiff, type FileDiff, parseDiff } from "./diff.js";
import { report } from "./review.js";

const reviewDiff = skill({
  name: "Review a diff",
  description: "Finds secrets, injection and removed authorization checks in a unified diff, sent as text or as files",
  tags: ["security", "code-review"],
  inputModes: ["text/*", "application/octet-stream"],
  outputModes: ["text/markdown"],
  // A review changes nothing, so after a crash it can run again.
  resumable: true,
  async run(task) {
    const texts = [...task.input.texts];
    for (const file of task.input.files) {
      if (file.url) return task.reject("Send the diff itself. This agent does not fetch URLs.");
      texts.push(await file.text());
    }

    let files: FileDiff[];
    try {
      files = parseDiff(texts.join("\n"));
    } catch (error) {
      if (error instanceof BadDiff) return task.reject(error.message);
      throw error;
    }

    const review = task.artifact("review.md", { mediaType: "text/markdown" });
    for (const piece of report(files)) {
      if (piece) await review.write(piece);
      await letOthersRun();
      task.signal.throwIfAborted();
    }
    return task.complete();
  },
});

export function securityReviewer(auth: Auth): Agent {
  return defineAgent({
    name: "Security reviewer",
    description: "Reviews code diffs for security faults",
    auth,
    skills: { "review-diff": reviewDiff },
  });
}
