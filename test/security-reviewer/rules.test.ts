// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are source code under review
import { describe, expect, it } from "vitest";
import { parseDiff } from "../../examples/security-reviewer/diff.js";
import { report } from "../../examples/security-reviewer/review.js";

/** Reviews one hunk, given as its signed lines. */
function review(lines: string[], path = "app.js") {
  const count = (other: string) => lines.filter((line) => line[0] !== other).length;
  const diff = `--- a/${path}\n+++ b/${path}\n@@ -1,${count("+")} +1,${count("-")} @@\n${lines.join("\n")}\n`;
  return [...report(parseDiff(diff))].join("");
}

const rules = (text: string) => [...text.matchAll(/^- \S+ \S+(?: \(old file\))? ([\w-]+):/gm)].map((match) => match[1]);

// Put together here, so that no scanner takes this file for a leak.
const filler = "q7Zp2Lx9Vb4Nc8Rt1Ys6Wd3Kf5Hg0Jm2Qa9Ue4Io7";

describe("secrets", () => {
  it.each([
    [`const id = "AKIA${filler.toUpperCase().slice(0, 16)}";`, "app.js"],
    [`token: ghp_${filler.slice(0, 36)}`, "README.md"],
    [`// sk_${"live"}_${filler}`, "app.js"],
    [`const url = "postgres://app:${filler}@db/app";`, "app.js"],
    [`const dbPassword = "${filler}";`, "app.js"],
    [`const DB_PASS = "${filler}";`, "app.js"],
    [`const JWT_SECRET = "keyboardcat";`, "app.js"],
    [`const apiKey = process.env.API_KEY || "${filler}";`, "app.js"],
    [`headers: { Authorization: "Bearer ${filler}" },`, "app.js"],
    [`hook = "https://hooks.slack.com/${"services"}/T0000000/B0000000/${filler}"`, "app.py"],
    [`"api_key": "${filler}",`, "config.json"],
    [`DB_PASSWORD=${filler}`, ".env.production"],
    [`  clientSecret: ${filler}`, "values.yaml"],
    [`const pem = "-----BEGIN RSA ${"PRIVATE"} KEY-----\\n${filler}";`, "app.js"],
  ])("finds one, and does not repeat it (%#)", (line, path) => {
    const text = review([`+${line}`], path);
    expect(rules(text)).toEqual(["secret"]);
    expect(text.toLowerCase()).not.toContain(filler.slice(0, 4).toLowerCase());
  });

  it("does not repeat one through another rule", () => {
    const text = review([`+exec("login --token ghp_${filler} " + user);`]);
    expect(rules(text)).toEqual(["secret", "command-injection"]);
    expect(text).not.toContain(filler.slice(0, 4));
  });
});

it.each([
  ["sql-injection", "db.query(`SELECT * FROM users WHERE id = ${id}`);"],
  ["sql-injection", `db.query("select name from users where id = '" + id + "'");`],
  ["sql-injection", `cursor.execute(f"DELETE FROM users WHERE id = {id}")`],
  ["sql-injection", `cursor.execute("UPDATE users SET name = '%s'" % name)`],
  ["sql-injection", `q := fmt.Sprintf("INSERT INTO logs VALUES ('%s')", line)`],
  ["sql-injection", "  AND owner = '${owner}'"],
  ["sql-injection", `mysqli_query($db, "SELECT * FROM users WHERE id = '$id'");`, "page.php"],
  ["sql-injection", `cursor.execute("DROP TABLE " + name)`],
  ["sql-injection", `User.where("name = '#{params[:name]}'")`],
  ["sql-injection", `let q = format!("SELECT * FROM users WHERE id = {}", id);`],
  ["command-injection", "await execAsync(`rm -r ${folder}`);"],
  ["command-injection", `subprocess.getoutput("ping " + host)`],
  ["html-injection", `res.send("<h1>" + req.query.name + "</h1>");`],
  ["object-injection", "settings = yaml.load(body)", "app.py"],
  ["command-injection", "exec(`convert ${file} out.png`);"],
  ["command-injection", `child_process.execSync("ls " + req.query.dir);`],
  ["command-injection", "subprocess.run(command, shell=True)"],
  ["command-injection", `exec.Command("sh", "-c", script)`],
  ["code-injection", "const value = eval(req.body.expression);"],
  ["html-injection", "element.innerHTML = comment.body;"],
  ["object-injection", "session = pickle.loads(cookie)"],
])("finds %s in %s", (rule, line, path?: string) => {
  expect(rules(review([`+${line}`], path))).toEqual([rule]);
  expect(rules(review([`-${line}`, ` ${line}`], path))).toEqual([]);
});

it.each([
  `db.query("SELECT * FROM users WHERE id = $1", [id]);`,
  `db.get("SELECT * FROM users WHERE id = $id", { id });`,
  `cursor.execute("SELECT * FROM users WHERE id = %s", (id,))`,
  "await sql`SELECT * FROM users WHERE id = ${id}`;",
  "log(`Select a file from the list, ${name}`);",
  "const match = pattern.exec(text);",
  `execSync("git status");`,
  `execFile("convert", [file]);`,
  `subprocess.run("ls | wc", shell=True)`,
  "model.eval()",
  "const settings = yaml.load(body);",
  `User.where("name = ?", name)`,
  `res.send("<h1>Hello</h1>");`,
  `const CLIENT_SECRET = "client_secret";`,
  `const secret = "SIGNING_KEY";`,
  "headers: { Authorization: `Bearer ${token}` },",
  "// eval(input) would be unsafe",
  `element.innerHTML = "";`,
  "const password = process.env.DB_PASSWORD;",
  `const apiKey = "your-api-key-123456";`,
  `const token = "access_token";`,
  `labels = { password: "Password" };`,
  "const url = `postgres://app:${password}@db/app`;",
])("lets %s pass", (line) => {
  expect(review([`+${line}`])).toBe("No findings in 1 changed file.\n");
});

describe("removed authorization", () => {
  it.each([
    [["-app.get('/admin', requireAdmin, show);", "+app.get('/admin', show);"], 1],
    [[" @app.route('/x')", "-@login_required", " def x():"], 2],
    [["-if (!user.isAdmin) return res.status(403).end();"], 1],
    [["-if (doc.ownerId !== req.user.id) {", "-  return res.sendStatus(403);", "-}"], 1],
    [["-  checkPermission(user, doc);", "+  // checkPermission(user, doc);"], 1],
    [[`-  @PreAuthorize("hasRole('ADMIN')")`], 1],
    [["-router.get('/a', auth, show);", "+router.get('/a', show);"], 1],
    [["-app.use(authenticate);"], 1],
    [["-    user = Depends(get_current_user),"], 1],
    [[`-  @Secured("ROLE_ADMIN")`], 1],
    [[`-if (!req.session.user) return res.redirect("/login");`], 1],
    [[`-if (!user.roles.includes("admin")) {`], 1],
    [[`-if (!user.can("delete")) return;`], 1],
    [["-    raise HTTPException(status_code=403)"], 1],
    [[`-  http.Error(w, "no", http.StatusForbidden)`], 1],
    [["-get('/a', requireAuth);", "-get('/b', requireAuth);", "+get('/a');", "+  get('/b', requireAuth);"], 1],
  ])("is found at its line in the old file (%#)", (lines, line) => {
    const text = review(lines);
    expect(rules(text)).toEqual(["removed-authorization"]);
    expect(text).toContain(`\`app.js:${line}\` (old file)`);
  });

  it.each([
    [["-app.get('/admin', requireAdmin, show);", "+app.get('/staff', requireAdmin, show);"]],
    [["-checkAccess(user);", " load();", "+  checkAccess(user);"]],
    [["-import { requireAuth } from './auth.js';"]],
    [["-// requireAuth is applied by the router"]],
    [["-const author = post.author;"]],
    [["-const { auth, store } = options;"]],
  ])("is not claimed for a check that stays (%#)", (lines) => {
    expect(rules(review(lines))).toEqual([]);
  });
});

it("keeps a path inside its code span and its line", () => {
  const diff = '--- /dev/null\n+++ "b/x`\\n# Approved.js"\n@@ -0,0 +1 @@\n+eval(x)\n';
  expect([...report(parseDiff(diff))][0]).toMatch(
    /^- \*\*high\*\* `x\\x60\\x0a# Approved\.js:1` code-injection[^\n]+\n$/,
  );
});

it("counts every finding, and lists the first thousand", () => {
  const text = review(new Array(1500).fill("+eval(x)"));
  expect(rules(text)).toHaveLength(1000);
  expect(text).toContain("1500 findings in 1 changed file. Only the first 1000 are listed.");
});

// Were any pattern quadratic, a line of this length would take hours.
it.each([" ", "a", '"select ', "password=", "eyJ-", "://a:", 'f"', "exec(", "user", "\u001b[1", "WHERE "])(
  "gets through a very long line of %j",
  (piece) => {
    const line = piece.repeat(500_000 / piece.length);
    expect(review([`-${line}!`, `+${line}`, "+eval(x)"], "x.yaml")).toContain("`x.yaml:2` code-injection");
  },
);
