import { generateKeyPairSync, hash, randomUUID, X509Certificate } from "node:crypto";
import type { Auth } from "a2a-legate";
import { calculateJwkThumbprint, SignJWT } from "jose";
import { pino } from "pino";
import { afterAll, afterEach, vi } from "vitest";
import { AUTHORITY, type CertificateRequest, type Issued, issueCertificate } from "../../bench/certificates.js";
import { parsePem } from "../../src/identity/client-certificates.js";
import type { AuthContext, Presented } from "../../src/identity/contract.js";
import { storeAt } from "../../src/store/providers.js";
import { tempDir } from "../support/temp.js";

export const AGENT_URL = "https://agent.example.com/";

const stores: { close(): Promise<void> }[] = [];
afterAll(() => Promise.all(stores.map((store) => store.close())));
afterEach(() => void vi.useRealTimers());

export function capturedLog() {
  const lines: any[] = [];
  return { lines, log: pino({ level: "info" }, { write: (line: string) => void lines.push(JSON.parse(line)) }) };
}

export async function openStore(path = ":memory:") {
  const store = await storeAt(path).open({ log: pino({ level: "silent" }) });
  stores.push(store);
  return store;
}

export interface Shown {
  token?: string;
  headers?: Record<string, string>;
  certificate?: Issued;
  from?: string;
}

export function presented({ token, headers, certificate, from = "192.0.2.1" }: Shown = {}): Presented {
  const all: Record<string, string> = { ...(token !== undefined && { authorization: `Bearer ${token}` }), ...headers };
  const chain = parsePem(certificate?.cert ?? "");
  return {
    method: "POST",
    url: AGENT_URL,
    remoteAddress: from,
    header: (name) => all[name],
    certificates: () => chain,
  };
}

/** Opens `auth` as a server would, with no socket. */
export async function open(auth: Auth, given: Partial<AuthContext> = {}) {
  const { lines, log } = capturedLog();
  const store = given.store ?? (await openStore());
  const context = { url: AGENT_URL, scopes: ["tasks:read", "tasks:write"], dataDir: tempDir(), store, log, ...given };
  const authenticator = await auth.open(context);
  const caller = async (shown?: Shown) => authenticator.authenticate(presented(shown));
  /** "accepted", the reason of a refusal, or the code of any other error. */
  const verdict = (shown?: Shown): Promise<string> =>
    caller(shown).then(
      () => "accepted",
      (error) => (error.code === "UNAUTHENTICATED" ? error.metadata.reason : (error.code ?? Promise.reject(error))),
    );
  return { ...context, authenticator, caller, verdict, lines };
}

/** Stops the clocks, and gives a function that moves them on. Timers stay real. */
export function stopClocks() {
  const started = Math.ceil(performance.now());
  vi.useFakeTimers({ toFake: ["Date", "performance"] });
  vi.advanceTimersByTime(started);
  return (ms: number) => void vi.advanceTimersByTime(ms);
}

/** An authority that issues certificates. */
export function authority(subject = "/CN=Test authority", request: Partial<CertificateRequest> = {}) {
  const folder = tempDir();
  const self = issueCertificate(folder, { subject, ...request, extensions: { ...AUTHORITY, ...request.extensions } });
  const issue = (name: string, extensions?: Record<string, string>, days?: number) =>
    issueCertificate(folder, { subject: name, by: self, extensions, days });
  return { ...self, issue };
}

export function thumbprintOf({ cert }: Issued) {
  return hash("sha256", new X509Certificate(cert).raw, "base64url");
}

export async function dpopKey() {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const jwk = publicKey.export({ format: "jwk" }) as any;
  const proof = (token: string, claims: object = {}, header: object = {}) => {
    const usual = { htm: "POST", htu: AGENT_URL, jti: randomUUID(), iat: Math.floor(Date.now() / 1000) };
    return new SignJWT({ ...usual, ath: hash("sha256", token, "base64url"), ...claims })
      .setProtectedHeader({ alg: "ES256", typ: "dpop+jwt", jwk, ...header })
      .sign(privateKey);
  };
  const headers = async (token: string, claims?: object, header?: object) => ({
    authorization: `DPoP ${token}`,
    dpop: await proof(token, claims, header),
  });
  return { cnf: { jkt: await calculateJwkThumbprint(jwk) }, headers };
}

export const basicHeader = (pair: string) => ({ authorization: `Basic ${Buffer.from(pair).toString("base64")}` });
