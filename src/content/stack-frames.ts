/** One frame, or the heading, of each runtime's trace. They match in JSON and HTML too. Every repeat is bounded. */
const STACK_FRAME = new RegExp(
  [
    /[\w-]{1,60}\.[cm]?[jt]sx?:\d{1,7}:\d{1,5}/, // JavaScript
    /(\n|\\n)([ \t]|\\t){1,20}at [^\n"]{0,200}[/\\][\w.-]{1,60}:\d{1,7}:\d/, // JavaScript with no extension
    /node:internal\/[\w/]{1,80}:\d{1,7}|<anonymous>\)?:\d{1,7}:\d{1,5}/,
    /Traceback \(most recent call last\)|[\w-]{1,60}\.py(\\?"|&quot;), line \d{1,7}/, // Python
    /\(\w{1,80}\.(java|kt|scala):\d{1,7}\)/, // JVM
    /goroutine \d{1,10} \[running\]|\w{1,60}\.go:\d{1,7} \+0x/, // Go
    /\w{1,60}\.cs:line \d{1,7}/, // .NET
    /\w{1,60}\.rb:\d{1,7}:in |\w{1,60}\.php\(\d{1,7}\)|\w{1,60}\.rs:\d{1,7}:\d{1,5}/, // Ruby, PHP, Rust
  ]
    .map(({ source }) => source)
    .join("|"),
);

export function stackFrameIn(text: string): string | undefined {
  return STACK_FRAME.exec(text)?.[0];
}
