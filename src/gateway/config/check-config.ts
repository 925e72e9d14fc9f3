import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { badConfiguration } from "../../protocol/errors.js";
import { isLoopbackHost } from "../../protocol/loopback.js";
import { checkOptions } from "../../server/check-settings.js";
import { checkExposure } from "../../server/serve.js";
import { OpenSite } from "../../server/site.js";
import { sqlite } from "../../store/providers.js";
import type { GatewayConfig } from "./schema.js";

/** Makes every check of a start, on a scratch store. It listens nowhere, and calls no upstream. */
export async function checkGatewayConfig({ agents, options }: GatewayConfig): Promise<void> {
  const { host = "127.0.0.1", url, tls } = options;
  checkOptions(options);
  if (!isLoopbackHost(host)) checkExposure(host, URL.parse(String(url)) ?? undefined, options);
  try {
    createSecureContext(tls);
  } catch (error) {
    throw badConfiguration(`tls is not a certificate with its key: ${(error as Error).message}`);
  }
  const dataDir = mkdtempSync(join(tmpdir(), "legate-check-"));
  try {
    const scratch = { dataDir, store: sqlite(join(dataDir, "tasks.db")), metrics: undefined };
    const site = await OpenSite.prepare(agents, { ...options, ...scratch, url: url ?? "http://127.0.0.1/" });
    await site.close();
  } finally {
    rmSync(dataDir, { recursive: true, force: true });
  }
}
