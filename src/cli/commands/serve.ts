import { accessSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { type Command, Option } from "commander";
import { badConfiguration } from "../../protocol/errors.js";
import type { Agent } from "../../server/define-agent.js";
import { type ServeOptions, serve } from "../../server/serve.js";
import { storeAt } from "../../store/providers.js";
import { metricsPortOption, portNumber } from "../flags.js";
import { dataDirOption } from "../identity-flags.js";
import { note } from "../output.js";
import { closeOnSignal } from "../shutdown.js";
import { storeOption } from "../store-flag.js";

interface ServeFlags
  extends Pick<ServeOptions, "port" | "host" | "url" | "grpcPort" | "dataDir" | "dangerouslyAllowPlainHttp"> {
  store?: string;
  metricsPort?: number;
  tlsCert?: string;
  tlsKey?: string;
}

export function register(program: Command): void {
  program
    .command("serve")
    .description("Serve the agent, or list of agents, that a module exports by default")
    .argument("[module]", "the module's file", "agent.mjs")
    .addOption(new Option("--port <number>", "the port to listen on (default: 8080)").env("PORT").argParser(portNumber))
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .option("--url <url>", "the public URL, if callers come through a proxy or another host name")
    .option("--grpc-port <number>", "serve gRPC too, on this port", portNumber)
    .addOption(metricsPortOption())
    .addOption(storeOption())
    .addOption(dataDirOption())
    .option("--tls-cert <file>", "serve HTTPS with this PEM certificate chain")
    .option("--tls-key <file>", "the certificate's PEM private key")
    .option("--dangerously-allow-plain-http", "allow plain HTTP beyond loopback")
    .action(async (file: string, { store, metricsPort, tlsCert, tlsKey, ...options }: ServeFlags) => {
      if (!tlsCert !== !tlsKey) throw badConfiguration("Give --tls-cert and --tls-key together.");
      const server = await serve(await loadAgents(file), {
        ...options,
        store: store ? storeAt(store) : undefined,
        metrics: metricsPort === undefined ? undefined : { port: metricsPort },
        tls: tlsCert && tlsKey ? { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) } : undefined,
      });
      closeOnSignal(server.close);
      note(`Serving at ${server.url}`);
    });
}

async function loadAgents(file: string): Promise<Agent | Agent[]> {
  // Without this, a mistyped name would read like a missing package.
  accessSync(file);
  const module = await import(pathToFileURL(file).href);
  if (typeof module.default === "object" && module.default !== null) return module.default;
  throw badConfiguration(`${file} exports no agent. It needs: export default defineAgent({ ... })`);
}
