import { type Agent, defineAgent, type GrantRules, localExchange, localIssuer, peer, skill } from "a2a-legate";
import * as z from "zod";

/** Ships a build once a grant for it has been spent. It never reads a message's text. */
export function deployer(grants: GrantRules): Agent {
  return defineAgent({
    name: "Deployer",
    description: "Ships builds that the on-call has approved",
    auth: localIssuer({ audience: "deployer" }),
    grants,
    skills: {
      deploy: skill({
        description: "Deploys a build",
        data: z.object({ build: z.string() }),
        grant: ({ data }) => ({ action: "deploy", object: data.build }),
        run: ({ data, caller, grant }) =>
          `Deployed ${data.build} for ${caller.subject}, through ${caller.client}, approved by ${grant?.approver}.`,
      }),
    },
  });
}

/** Calls each peer with a token of that peer's own audience, in which it is the user's actor. */
export function orchestrator(urls: { reviewer: string; deployer: string }, dataDir: string): Agent {
  const reviewer = peer(urls.reviewer, { auth: localExchange({ actor: "ci", audience: "reviewer", dataDir }) });
  const shipper = peer(urls.deployer, { auth: localExchange({ actor: "ci", audience: "deployer", dataDir }) });
  return defineAgent({
    name: "CI orchestrator",
    description: "Has a change reviewed, then shipped",
    auth: localIssuer({ audience: "ci" }),
    skills: {
      release: skill({
        description: "Reviews a build's diff, and deploys the build if nothing is found",
        data: z.object({ build: z.string(), diff: z.string() }),
        calls: [reviewer, shipper],
        resumable: true,
        async run(task) {
          const { build, diff } = task.data;
          const review = (await task.call("review", reviewer, diff)).text.trim();
          if (!review.startsWith("No findings")) return task.reject(review);
          return `${review}\n${(await task.call("deploy", shipper, { data: { build } })).text}`;
        },
      }),
    },
  });
}
