import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { binary, launch, queue, Site, shows, until } from "./rig.js";

// Debian's is not on every user's path.
const natsServer = existsSync("/usr/sbin/nats-server") ? "/usr/sbin/nats-server" : "nats-server";

const flow = `name: spread
processors:
  make: {type: GenerateFlowFile, schedule: 200ms, properties: {count: 20, file_size: 1KiB}}
  mark: {type: UpdateAttribute, properties: {seen: "yes"}, terminate: [success]}
connections:
  - {from: make, to: mark, load_balanced: true}
`;

test("workers are seen to join, work and get lost", async (t) => {
  const [site, browser] = [new Site(), await launch()];
  t.after(() => browser.close().then(() => site.close()));
  const nats = site.spawn(natsServer, ["--jetstream", "--store_dir=nats", "--addr=127.0.0.1", "--port=-1"]);
  await until(() => nats.output.includes("Server is ready"));
  const url = `nats://${nats.output.match(/client connections on (\S+)/)[1]}`;
  writeFileSync(site.path("flow.yaml"), flow);
  const levada = await site.levada("run", "flow.yaml", "--repo=repo", "--listen=0", `--nats=${url}`, "--nats-deadline=1s");
  const page = await site.open(browser, levada.link);

  await shows(queue(page, "make:mark"), "load-balanced");
  await queue(page, "make:mark").press("Enter");
  await page.getByRole("complementary", { name: "make:mark" }).getByRole("link", { name: "Workers" }).press("Enter");
  const panel = page.getByRole("complementary", { name: "Workers" });
  await shows(panel, `levada worker --nats ${url}`);

  const names = ["east", "<b id=injected>"];
  const [east] = names.map((name, n) => site.spawn(binary, ["worker", `--nats=${url}`, `--repo=worker${n}`, `--name=${name}`]));
  const row = (name) => panel.getByRole("listitem").filter({ hasText: name });
  for (const name of names) await shows(row(name), /[1-9][\d,]* chunks/);
  await shows(panel, /2 taking part · [\d.]+ KiB\/s/);

  // With the source stopped, nothing stirs the engine as the worker goes.
  await page.getByRole("button", { name: "Stop make" }).click();
  await shows(panel.getByRole("region", { name: "Shared queue" }), /^0in the shared queue/);
  east.kill("SIGKILL");
  await shows(row("east"), "lost");
  await shows(row(names[1]), "idle");
  const status = site.spawn(binary, ["status", "--repo=repo"]);
  await status.ended;
  assert.match(status.output, /^east +lost +[1-9]/m);

  await page.getByRole("link", { name: "Provenance" }).click();
  await page.getByLabel("Event").first().selectOption("SEND");
  await page.getByRole("button", { name: "Search" }).click();
  await shows(page, "lent it to the workers");

  nats.kill("SIGKILL");
  await shows(page, "NATS is unreachable.");
});
