// Every repetition in these patterns is bounded, so a line of any length is scanned in linear time.

import type { Verdict } from "./finding.js";

/** A string that takes a value in: a template, an f-string, a format call, or a concatenation. */
const BUILT_STRING =
  /[$#]\{(?![A-Z_]{2,60}\})|(?:\bf|\$)["'].{0,500}?\{|["']\s{0,9}(?:\+\s{0,9}[\w$(]|\.\s{0,9}\$|%\s{1,9}[\w(]|%\(|\.format\()|\b(?:Sprintf|String\.format|format!)\(/;
/** In a few languages `$name` inside a string takes a value in. Elsewhere it is a named parameter. */
const DOLLAR_NAME = /[=<>]\s?'?\$[a-z_][\w[\]]{0,60}['" ]/i;
const DOLLAR_LANGUAGE = /\.(?:php|pl|kts?|groovy)$/;
const SQL_STATEMENT =
  /["'`]\s{0,9}(?:select\s[\w\s*,.()${}]{1,200}?\sfrom\s{1,9}[\w"'`${.]{1,60}(?:\W{0,3}$|[}"'`;]|\s(?:\w{1,30}\s)?(?:where|join|order|limit|group|left|inner)\b)|insert\s{1,9}into\s|update\s\S{1,60}\sset\s|delete\s{1,9}from\s|(?:drop|alter|truncate)\s{1,9}table\s)|\.where(?:Raw)?\(["'`][\w.]{1,60}\s?(?:=|<|>|like\s)/i;
/** One line of a longer statement. Only capitals tell it from prose. */
const SQL_CLAUSE = /\bSELECT\s.{1,200}?\sFROM\s|\b(?:WHERE|AND|OR)\s[\w.]{1,60}\s?(?:=|<|>|LIKE\s|IN\s)|\bORDER BY\s/;
/** These template tags bind their values as parameters. */
const SQL_TAG = /(?:\bsql|\$queryRaw|\$executeRaw)`/i;

/** What follows is anything but one plain literal, or nothing. */
const NOT_LITERAL = /(?!\s{0,9}(?:(?:"[^"]{0,500}"|'[^']{0,500}'|`[^`$]{0,500}`)\s{0,9}(?:[,);]|$)|\)|$))/.source;

function sink(call: RegExp): RegExp {
  return new RegExp(`(?:${call.source})${NOT_LITERAL}`);
}

const SHELL = sink(
  /(?:(?<![.\w]|function |def )(?:exec|execSync|execAsync|system|shell_exec|passthru|popen)|\b(?:child_process|childProcess|cp)(?:["']\))?\.exec(?:Sync)?|\bos\.(?:system|popen)|\bsubprocess\.get(?:status)?output|getRuntime\(\)\.exec)\(|["'](?:ba)?sh["'],\s?\[?["']-c["'],/,
);
const SHELL_OPTION = /\bshell\s?(?:=\s?True|:\s?true)/;
const PROCESS = sink(/\b(?:run|call|check_call|check_output|Popen|spawn|spawnSync)\(/);
const CODE = sink(/(?<![.\w$]|function |def )eval\(|\bnew Function\(|\bvm\.runIn\w{1,20}\(/);
const HTML = sink(/\.(?:inner|outer)HTML\s?\+?=(?!=)|\bdocument\.write(?:ln)?\(|\b__html:/);
const HTML_RESPONSE = /\bres\.(?:send|write|end)\(["'`]<\w/;
const OBJECTS = /\b(?:pickle|marshal)\.loads?\(|\byaml\.unsafe_load\(|(?<![.\w])unserialize\(/;
/** Unsafe in PyYAML, and safe in the JavaScript package of that name. */
const PYTHON_YAML = /\byaml\.load\((?!.{0,200}?Safe)/;

const RULES: readonly (Verdict & { breaks(code: string, path: string): boolean })[] = [
  {
    severity: "high",
    rule: "sql-injection",
    message: "A SQL statement is built from a string and a value. Pass the value as a parameter.",
    breaks: (code, path) =>
      (SQL_STATEMENT.test(code) || SQL_CLAUSE.test(code)) &&
      (BUILT_STRING.test(code) || (DOLLAR_NAME.test(code) && DOLLAR_LANGUAGE.test(path))) &&
      !SQL_TAG.test(code),
  },
  {
    severity: "high",
    rule: "command-injection",
    message: "A command that is not a constant is executed. Run the program with a list of arguments, and no shell.",
    breaks: (code) => SHELL.test(code) || (SHELL_OPTION.test(code) && PROCESS.test(code)),
  },
  {
    severity: "high",
    rule: "code-injection",
    message: "A value is run as code. Parse it as data.",
    breaks: (code) => CODE.test(code),
  },
  {
    severity: "medium",
    rule: "html-injection",
    message: "A value is written into the page as HTML. Set it as text, or sanitise it.",
    breaks: (code) =>
      (HTML.test(code) || (HTML_RESPONSE.test(code) && BUILT_STRING.test(code))) && !/saniti[sz]e|escape/i.test(code),
  },
  {
    severity: "medium",
    rule: "object-injection",
    message: "This way of deserialising can run code. Use JSON for data that others supply.",
    breaks: (code, path) => OBJECTS.test(code) || (path.endsWith(".py") && PYTHON_YAML.test(code)),
  },
];

export function findInjections(code: string, path: string): Verdict[] {
  return RULES.filter(({ breaks }) => breaks(code, path)).map(({ severity, rule, message }) => ({
    severity,
    rule,
    message,
  }));
}
