import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { classifyAddress, parseRange } from "../../src/net/address.js";
import { AllowList } from "../../src/net/allow-list.js";

const reasonFor = (address, ranges: string[] = []) => {
  const verdict = classifyAddress(
    address,
    ranges.map((range) => parseRange(range)!),
  );
  return verdict.allowed ? "allowed" : verdict.reason;
};

const TABLE = {
  allowed: "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 2606:4700::1111",
  "a loopback address": "127.0.0.1 127.255.255.254 ::1 0:0:0:0:0:0:0:1",
  "a private address": "10.0.0.0 10.255.255.255 172.16.0.1 172.31.255.255 192.168.1.1 fc00::1 fdff::1 FD12::1",
  "a link-local address": "fe80::1 febf::1 fe80::1%eth0",
  "a carrier NAT address": "100.64.0.0 100.127.255.255",
  "a multicast address": "224.0.0.1 239.255.255.250 ff02::1",
  "a reserved address":
    "0.0.0.0 0.1.2.3 255.255.255.255 240.0.0.1 192.0.2.1 198.18.0.1 198.51.100.1 203.0.113.1 192.0.0.1 :: " +
    "2001:db8::1 fec0::1 100::1 4000::1 1000::1 3fff::1",
  "an IPv4 address embedded in IPv6":
    "::ffff:127.0.0.1 ::ffff:7f00:1 ::ffff:1.1.1.1 ::7f00:1 ::127.0.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::a00:1 " +
    "2002:7f00:1:: 2001:0:4136:e378:8000:63bf:3fff:fdd2 2606:4700::5efe:a00:1",
  "not an IP address": "2130706433 0x7f.1 0177.0.0.1 127.1 1.1.1.1. localhost [::1] 1.1.1.256",
};

const METADATA =
  "169.254.169.254 169.254.170.2 169.254.0.23 100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 fd00:ec2::23 " +
  "100.96.0.96 100.80.80.80 fd00:100::100:200 fd00:c1::a9fe:a9fe fd00:a9fe:a9fe::1 fd00:42::42 fe80::a9fe:a9fe%eth0 " +
  "fd20:ce::254 ::ffff:169.254.169.254 ::a9fe:a9fe 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: 2001::5601:5601";

describe("classifyAddress", () => {
  test.each(Object.entries(TABLE))("%s", (reason, addresses) => {
    for (const address of addresses.split(" ")) expect([address, reasonFor(address)]).toEqual([address, reason]);
  });

  test("no range allows a metadata address", () => {
    for (const address of METADATA.split(" ")) {
      expect([address, reasonFor(address, ["0.0.0.0/0", "::/0"])]).toEqual([address, "a cloud metadata address"]);
    }
  });

  test("a named range allows its own addresses, in their own spelling only", () => {
    expect(reasonFor("10.1.2.3", ["10.1.0.0/16"])).toBe("allowed");
    expect(reasonFor("10.2.0.0", ["10.1.0.0/16"])).toBe("a private address");
    expect(reasonFor("::ffff:10.1.2.3", ["10.1.0.0/16"])).not.toBe("allowed");
  });

  test("no IPv4 address passes inside IPv6", async () => {
    await fc.assert(
      fc.property(fc.nat(0xffff), fc.nat(0xffff), (high, low) => {
        const pair = `${high.toString(16)}:${low.toString(16)}`;
        for (const form of [`::ffff:${pair}`, `::${pair}`, `64:ff9b::${pair}`, `2002:${pair}::1`, `2001::${pair}`]) {
          expect(reasonFor(form)).not.toBe("allowed");
        }
      }),
    );
  });
});

describe("AllowList", () => {
  const list = new AllowList(["https://hooks.example.com", "*.acme.example", "http://127.0.0.1:9100", "10.1.0.0/16"]);

  test.each([
    "https://hooks.example.com/a?b",
    "HTTPS://Hooks.Example.COM:443/",
    "https://a.acme.example/",
    "https://a.b.acme.example/",
    "http://127.0.0.1:9100/hook",
  ])("allows %s", (url) => {
    expect(list.refuseUrl(new URL(url))).toBeUndefined();
  });

  test.each([
    ["http://hooks.example.com/", "HTTPS"],
    ["http://a.acme.example/", "HTTPS"],
    ["http://127.0.0.1:9101/", "HTTPS"],
    ["http://localhost:9100/", "HTTPS"],
    ["file:///etc/passwd", "HTTPS"],
    ["blob:https://hooks.example.com/1", "HTTPS"],
    ["https://hooks.example.com:8443/", "allow-list"],
    ["https://hooks.example.com.evil.example/", "allow-list"],
    ["https://evil.example/hooks.example.com", "allow-list"],
    ["https://evil.example\\@hooks.example.com/", "allow-list"],
    ["https://evil.example#@hooks.example.com/", "allow-list"],
    ["https://acme.example/", "allow-list"],
    ["https://evilacme.example/", "allow-list"],
    ["https://a.acme.example:8443/", "allow-list"],
    ["https://10.1.0.1/", "allow-list"],
    ["https://user:secret@hooks.example.com/", "password"],
    ["https://hooks.example.com@evil.example/", "password"],
  ])("refuses %s", (url, reason) => {
    expect(list.refuseUrl(new URL(url))).toContain(reason);
  });

  test("a listed name gets no private address but those of a named range", () => {
    const url = new URL("https://hooks.example.com");
    expect(list.refuseAddress(url, "10.1.0.1")).toBeUndefined();
    expect(list.refuseAddress(url, "10.2.0.1")).toContain("private");
    // Another entry's literal address is not lent to this name.
    expect(list.refuseAddress(url, "127.0.0.1")).toContain("loopback");
    expect(list.refuseAddress(new URL("http://127.0.0.1:9100"), "127.0.0.1")).toBeUndefined();
  });

  test("a metadata name is refused even under a wildcard", () => {
    for (const entries of [["*"], ["*.google.internal"]]) {
      for (const host of ["metadata.google.internal", "METADATA.google.internal.", "metadata.platformequinix.com"]) {
        expect(new AllowList(entries).refuseUrl(new URL(`https://${host}/`))).toContain("metadata");
      }
    }
  });

  test.each([
    ["http://169.254.169.254", "never"],
    ["http://0xa9fea9fe", "never"],
    ["http://[fd00:ec2::254]", "never"],
    ["http://metadata.google.internal", "never"],
    ["*.com", "wildcard"],
    ["https://a*.example.com", "wildcard"],
    ["http://*.example.com", "literal origin"],
    ["hooks.example.com", "origin with no path"],
    ["https://hooks.example.com/only-here", "origin with no path"],
    ["10.0.0.0/33", "range"],
    ["", "origin"],
  ])("the entry %j is an error", (entry, reason) => {
    expect(() => new AllowList([entry])).toThrow(reason);
  });

  test("an error does not repeat a secret in the entry", () => {
    expect(() => new AllowList(["https://me:hunter2@a.example/?key=hunter2"])).toThrow(/^(?!.*hunter2)/);
  });
});
