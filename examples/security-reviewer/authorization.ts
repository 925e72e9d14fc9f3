import type { ChangedLine, Hunk } from "./diff.js";
import type { Finding } from "./finding.js";

/** The names that common frameworks and habits give to a check, in camel case or snake case. */
const CHECK = new RegExp(
  `\\b(?:${[
    "(?:require|ensure|check|verify|assert|has|is|must_?be)s?_?(?:any_?)?" +
      "(?:auth(?:enticated|entication|ori[sz]ed|ori[sz]ation)?|admin|staff|superuser|owner(?:ship)?|roles?|" +
      "perm(?:ission)?s?|scopes?|login|logged_?in|access|authority|token|jwt)",
    "(?:login|permission|admin|auth|jwt|roles?|staff_member)_required",
    "(?:pre_?)?authori[sz]e(?=[!(,\\]]| [@:])",
    "authenticate(?:_user|_?token|_?jwt)?(?=[!(,)])",
    // A middleware between a route's path and its handler, or for a whole router.
    "(?<=[\"'`], ?)auth(?=,)|(?<=\\.use\\()auth(?=[(,)])",
    "(?<=Depends\\()(?:get_)?current_\\w{0,20}user|(?<=@)secured|\\w{0,20}user(?:\\??\\.|_)can(?:not)?(?=\\??\\()",
    "auth_?(?:guard|middleware)|use_?guards|roles_?allowed|permission_classes|can_?(?:access|edit|delete|read|write)",
  ].join("|")})\\b`,
  "gi",
);
/** A check written out by hand: a comparison of who is calling, or the refusal that follows it. */
const COMPARISON =
  /\b(?:\w{0,20}user\w{0,20}\??\.(?:id|roles?)|owner(?:_?id)?)\s?!==?|!==?\s?[\w.]{0,30}user(?:\??\.|_)?id\b/i;
const MEMBERSHIP =
  /\b(?:roles|permissions|scopes)\??\.(?:includes|contains|has)\(|!(?:req|request|ctx)\.(?:session\??\.)?user\s?[)|]/;
const REFUSAL =
  /\b(?:(?:status|sendStatus|abort)\(|HTTPException\((?:status_code=)?)40[13]\b|\b(?:http\.Status|HttpResponse)(?:Forbidden|Unauthorized)\b|\b(?:raise|throw new) (?:Forbidden|PermissionDenied|Unauthori[sz]ed)/;
const IMPORT = /^\s{0,80}(?:import|from|use|using)\s|\brequire\(["']/;

function checksIn({ text }: ChangedLine): string[] {
  if (IMPORT.test(text)) return [];
  const named = text.match(CHECK)?.map((name) => `The check \`${name}\``);
  if (named) return named;
  if (COMPARISON.test(text) || MEMBERSHIP.test(text)) return ["A comparison of the caller's identity"];
  return REFUSAL.test(text) ? ["A refusal of access"] : [];
}

function tally(keys: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

function take(counts: Map<string, number>, key: string): boolean {
  const count = counts.get(key) ?? 0;
  counts.set(key, count - 1);
  return count > 0;
}

/**
 * The checks that a hunk removes and does not put back. A check that it adds elsewhere in the file does not count,
 * since that guards something else. The hunk holds no comments, so a check that is commented out is removed.
 */
export function findRemovedChecks({ added, removed }: Hunk): Finding[] {
  const addedLines = tally(added.map(({ text }) => text.trim()));
  const addedChecks = tally(added.flatMap(checksIn));
  // Lines that only moved claim their checks first, so that the finding lands on the line that lost one.
  const edited = removed.filter((line) => {
    if (!take(addedLines, line.text.trim())) return true;
    for (const check of checksIn(line)) take(addedChecks, check);
    return false;
  });
  const findings: Finding[] = [];
  let lastLost = Number.NEGATIVE_INFINITY;
  for (const line of edited) {
    const [lost] = checksIn(line).filter((check) => !take(addedChecks, check));
    if (!lost) continue;
    const endsLastCheck = line.number - lastLost <= 2 && lost.startsWith("A refusal");
    lastLost = line.number;
    if (endsLastCheck) continue;
    const message = `${lost} was removed. Restore it, or show what guards this now.`;
    findings.push({ severity: "high", rule: "removed-authorization", message, line: line.number, removed: true });
  }
  return findings;
}
