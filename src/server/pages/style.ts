export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --panel: #fff; --sunken: #f1f3f6; --line: #e2e5ea; --text: #171a21; --muted: #5b6472;
  --accent: #3b5bdb;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1115; --panel: #171a21; --sunken: #1f232c; --line: #2a2f3a; --text: #e7e9ee; --muted: #9aa3b2;
    --accent: #8aa2ff;
  }
}
* { box-sizing: border-box; margin: 0; }
body { padding: min(4vh, 4vw) 16px; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; }
main {
  display: grid; grid-template-columns: minmax(0, 1fr); gap: 20px; max-width: 660px; margin: auto;
  padding: min(32px, 5vw); border: 1px solid var(--line); border-radius: 12px; background: var(--panel);
}
h1 { font-size: 22px; line-height: 1.3; }
header p, dt, small, footer { color: var(--muted); }
small, footer { font-size: 13px; }
small { display: block; }
a { color: var(--accent); }
dl { display: grid; grid-template-columns: 120px minmax(0, 1fr); border-bottom: 1px solid var(--line); }
dt, dd { padding: 8px 0; border-top: 1px solid var(--line); }
dd { overflow: hidden; }
bdi { white-space: break-spaces; overflow-wrap: anywhere; }
code, pre, mark { font: 14px/1.5 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
code { font-weight: 600; }
pre { padding: 10px 12px; border-radius: 8px; background: var(--sunken); font-size: 13px; }
mark { margin: 0 1px; padding: 1px 4px; border-radius: 4px; background: #ffd76a; color: #3d2b00; font-size: 11px; }
main:not(:has(dl mark)) .warning { display: none; }
.warning { padding: 8px 12px; border-left: 4px solid #ffd76a; background: var(--sunken); }
form { display: flex; flex-wrap: wrap; gap: 12px; }
button, .button {
  padding: 10px 24px; border: 1px solid var(--muted); border-radius: 8px; background: none; color: inherit;
  font: inherit; font-weight: 600; text-decoration: none; cursor: pointer;
}
.primary { border-color: var(--accent); background: var(--accent); color: var(--panel); }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
@media (max-width: 480px) {
  dl { display: block; }
  dt { padding-bottom: 0; }
  dd { padding-top: 2px; border: 0; }
}
`;
