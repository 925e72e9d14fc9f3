import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** A loopback path to a database that can be made to fail. */
export interface Link {
  /** The database's URL by way of this link. */
  url: string;
  /** While set, bytes that go that way do not arrive. Lost answers leave a commit in doubt. */
  holding: "requests" | "answers" | undefined;
  /** Whether anything is being held back. */
  readonly held: boolean;
  /** Breaks every connection, and stops holding. Gives a function that delivers the held requests after all. */
  cut(): () => Promise<void>;
  close(): Promise<void>;
}

export async function startLink(databaseUrl: string): Promise<Link> {
  const target = new URL(databaseUrl);
  const pairs = new Set<{ near: Socket; far: Socket; requests: Buffer[]; answered: boolean }>();
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port: Number(target.port), noDelay: true });
    const pair = { near, far, requests: [] as Buffer[], answered: false };
    pairs.add(pair);
    near.on("data", (bytes: Buffer) => (link.holding === "requests" ? pair.requests.push(bytes) : far.write(bytes)));
    far.on("data", (bytes) => {
      if (link.holding === "answers") pair.answered = true;
      else near.write(bytes);
    });
    near.on("error", () => {}).on("close", () => pairs.delete(pair) && far.destroy());
    far.on("error", () => {}).on("close", () => near.end());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = new URL(target);
  url.port = String((server.address() as AddressInfo).port);

  const link: Link = {
    url: url.href,
    holding: undefined,
    get held() {
      return [...pairs].some(({ requests, answered }) => answered || requests.length > 0);
    },
    cut() {
      const late = [...pairs].filter(({ requests }) => requests.length > 0);
      for (const { near, far, requests } of pairs) {
        near.destroy();
        if (requests.length === 0) far.destroy();
      }
      pairs.clear();
      link.holding = undefined;
      return async () => {
        const open = late.filter(({ far }) => !far.destroyed);
        await Promise.all(
          open.map(
            ({ far, requests }) => new Promise((closed) => far.end(Buffer.concat(requests)).on("close", closed)),
          ),
        );
      };
    },
    async close() {
      await link.cut()();
      await once(server.close(), "close");
    },
  };
  return link;
}
