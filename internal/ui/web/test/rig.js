// Runs the built binary on SQLite files, and looks at it with Chromium.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const binary = process.env.LEVADA_BINARY ?? resolve(import.meta.dirname, "../../../../bin/levada");

const patience = Number(process.env.LEVADA_PATIENCE ?? 60) * 1000;

export const launch = () =>
  chromium.launch({ executablePath: process.env.LEVADA_CHROMIUM ?? "/usr/bin/chromium", args: ["--disable-background-networking"] });

/** Waits until the function gives the value. */
export async function until(read, want = true) {
  for (const deadline = Date.now() + patience; Date.now() < deadline; await sleep(25)) {
    if ((await read()) === want) return;
  }
  assert.equal(await read(), want, String(read));
}

/** A directory, and the processes that were started in it. */
export class Site {
  dir = mkdtempSync(join(tmpdir(), "levada-canvas"));
  processes = [];
  /** What the pages have thrown, asked of other hosts, or been refused by their policy. */
  complaints = [];

  path = (name) => join(this.dir, name);
  sql = (file, input) => execFileSync("sqlite3", ["-bail", "-cmd", ".timeout 30000", this.path(file)], { input, encoding: "utf8" }).trim();

  spawn(command, args) {
    const child = spawn(command, args, { cwd: this.dir });
    child.output = "";
    child.ended = once(child, "close");
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (child.output += text));
    this.processes.push(child);
    return child;
  }

  /** Makes a target slow: nothing is written until the result is called. */
  async lock(file) {
    const holder = this.spawn("sqlite3", [file]);
    holder.stdin.write(".timeout 30000\nBEGIN IMMEDIATE; SELECT 'locked';\n");
    await until(() => holder.output.includes("locked"));
    return () => holder.stdin.end();
  }

  async levada(...args) {
    const child = this.spawn(binary, args);
    const link = () => child.output.match(/^Canvas: (\S+)/m)?.[1];
    await until(() => child.exitCode !== null || !!link());
    assert.ok(link(), child.output);
    return Object.assign(child, { link: link(), port: new URL(link()).port });
  }

  async open(browser, link, options) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, reducedMotion: "reduce", ...options });
    page.setDefaultTimeout(patience);
    page.on("pageerror", (error) => this.complaints.push(error.message));
    page.on("dialog", (dialog) => this.complaints.push(dialog.message()));
    page.on("console", (message) => /Content Security/i.test(message.text()) && this.complaints.push(message.text()));
    page.on("request", (request) => new URL(request.url()).host !== new URL(link).host && this.complaints.push(request.url()));
    await page.goto(link);
    return page;
  }

  async close() {
    for (const child of this.processes) child.kill("SIGKILL");
    await Promise.all(this.processes.map((child) => child.ended));
    rmSync(this.dir, { recursive: true });
    assert.deepEqual(this.complaints, []);
  }
}

export const series = (last) => `WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < ${last})`;
export const card = (page, name) => page.locator(`[data-processor="${name}"]`);
export const queue = (page, name) => page.locator(`[data-queue="${name}"]`);
export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const shows = (scope, text) => scope.getByText(text).first().waitFor();

const never = `\${literal(false)}`;

/** A flow of so many processors, with a source that fires five times a second. */
export function longFlow(processors, { loops = false } = {}) {
  const flow = { name: "long", processors: { p0: { type: "GenerateFlowFile", schedule: "200ms" } }, connections: [] };
  for (let n = 1; n < processors; n++) {
    const routes = loops && n % 3 === 0 ? { again: never, aside: never } : undefined;
    const [name, next, last] = [`p${n}`, `p${n + 1}`, n === processors - 1];
    const onward = routes ? "unmatched" : "success";
    flow.processors[name] = { type: routes ? "RouteOnAttribute" : "UpdateAttribute", properties: routes ?? { seen: name } };
    if (last) flow.processors[name].terminate = routes ? [onward, "aside"] : [onward];
    else flow.connections.push({ from: name, to: next, relationships: [onward] });
    if (routes) flow.connections.push({ from: name, to: n % 2 ? name : `p${n - 2}`, relationships: ["again"] });
    if (routes && !last) flow.connections.push({ from: name, to: next, relationships: ["aside"] });
  }
  flow.connections.push({ from: "p0", to: "p1" });
  return JSON.stringify(flow);
}
