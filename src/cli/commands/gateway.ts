import { type Command, Option } from "commander";
import { checkGatewayConfig } from "../../gateway/config/check-config.js";
import type { GatewayConfig } from "../../gateway/config/schema.js";
import { gatewayAgent } from "../../gateway/gateway-agent.js";
import { jwt } from "../../identity/schemes/jwt.js";
import { localIssuer } from "../../identity/schemes/local-issuer.js";
import { digestOf } from "../../protocol/digest.js";
import { badConfiguration } from "../../protocol/errors.js";
import { type ServeOptions, serve } from "../../server/serve.js";
import { storeAt } from "../../store/providers.js";
import { metricsPortOption, portNumber, repeated } from "../flags.js";
import { dataDirOption } from "../identity-flags.js";
import { note, print, printJson } from "../output.js";
import { closeOnSignal } from "../shutdown.js";
import { storeOption } from "../store-flag.js";

interface GatewayFlags extends Pick<ServeOptions, "port" | "host" | "dataDir" | "dangerouslyAllowPlainHttp"> {
  upstream?: string;
  issuer?: string;
  audience?: string;
  webhookAllow?: string[];
  publicUrl?: string;
  metricsPort?: number;
  store?: string;
  config?: string;
  check?: boolean;
  schema?: boolean;
}

/** An upstream's task outlives any number of the gateway's restarts, and re-attaching to it repeats no work. */
const ATTEMPTS = 20;

export function register(program: Command): void {
  const config = new Option("--config <file>", "a YAML file, for many upstreams and every setting");
  program
    .command("gateway")
    .description("Put authentication, isolation, durability and audit in front of any A2A agent")
    .option("--upstream <url>", "the agent to protect")
    .option("--issuer <url>", "the issuer of callers' tokens (default: the local issuer of `legate token`)")
    .option("--audience <name>", "the audience that callers' tokens must have")
    .option("--webhook-allow <origin>", "let callers' webhooks point here; may be repeated", repeated)
    .addOption(config.conflicts(["upstream", "issuer", "audience", "webhookAllow"]))
    .option("--port <number>", "the port to listen on (default: 8080)", portNumber)
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .option("--public-url <url>", "the address that callers use, if it is not the one listened on")
    .addOption(metricsPortOption())
    .addOption(storeOption())
    .addOption(dataDirOption())
    .option("--dangerously-allow-plain-http", "allow plain HTTP from callers beyond loopback")
    .option("--check", "check the settings, and exit")
    .option("--schema", "print the JSON Schema of the file, and exit")
    .action(async (flags: GatewayFlags, command: Command) => {
      if (flags.schema) return printJson((await import("../../gateway/config/schema.js")).configJsonSchema());
      const { agents, options: filed } = flags.config
        ? (await import("../../gateway/config/read-config.js")).readGatewayConfig(flags.config)
        : fromFlags(flags);
      // A flag replaces the file's setting, and LEGATE_STORE does not.
      const store = filed.store && command.getOptionValueSource("store") === "env" ? undefined : flags.store;
      const options = { ...filed, ...listening({ ...flags, store }), limits: { attempts: ATTEMPTS, ...filed.limits } };
      if (flags.check) {
        await checkGatewayConfig({ agents, options });
        const upstreams = flags.upstream ?? agents.map(({ id }) => id).join(", ");
        return print(`The configuration is valid. Upstreams: ${upstreams}`);
      }
      const server = await serve(agents, options);
      closeOnSignal(server.close);
      note(`Serving at ${server.url}`);
    });
}

function fromFlags({ upstream, issuer, audience, webhookAllow }: GatewayFlags): GatewayConfig {
  if (!upstream) throw badConfiguration("Give --upstream with the agent's URL, or --config with a file.");
  if (issuer !== undefined && !audience) throw badConfiguration("Give --audience with --issuer.");
  const agent = gatewayAgent({
    // Gateways with one id and one store are replicas. The id shows in the card, so it cannot be the URL itself.
    id: audience ?? `gateway-${digestOf(URL.parse(upstream)?.href ?? upstream).slice(0, 8)}`,
    upstream: { url: upstream },
    auth: issuer === undefined ? localIssuer({ audience }) : jwt({ issuer, audience: audience as string }),
    push: { allow: webhookAllow },
  });
  return { agents: [agent], options: {} };
}

function listening(flags: GatewayFlags): ServeOptions {
  const { port, host, publicUrl: url, metricsPort, store, dataDir, dangerouslyAllowPlainHttp } = flags;
  const metrics = metricsPort === undefined ? undefined : { port: metricsPort };
  const given = { port, host, url, metrics, store: store && storeAt(store), dataDir, dangerouslyAllowPlainHttp };
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}
