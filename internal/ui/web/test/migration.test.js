import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { button, card, launch, Site, series, shows, until } from "./rig.js";

let browser;
before(async () => {
  browser = await launch();
});
after(() => browser.close());

test("a migration of many tables is sorted, searched and explained", async (t) => {
  const site = new Site();
  t.after(() => site.close());
  const odd = "<img src=x onerror=alert(1)>";
  const small = Array.from(
    { length: 120 },
    (_, n) => `CREATE TABLE t${n} (id INTEGER PRIMARY KEY); ${series(n + 1)} INSERT INTO t${n} SELECT n FROM s;`,
  );
  const oddTable = (check) => `CREATE TABLE "${odd}" (id INTEGER PRIMARY KEY, note TEXT ${check});`;
  site.sql("source.db", `BEGIN; ${small.join("")} ${oddTable("")} INSERT INTO "${odd}" VALUES (1, 'ok'), (2, '<b id=injected>'); COMMIT;`);
  site.sql("target.db", oddTable("CHECK (length(note) < 5)"));
  const levada = await site.levada(
    "migrate",
    "sqlite:source.db",
    "sqlite:target.db",
    "--repo=repo",
    "--verify",
    "--listen=0",
    "--stay-open",
  );
  const page = await site.open(browser, levada.link);
  await page.getByRole("link", { name: "Migration" }).click();
  await shows(page, "Finished with 1 row set aside");
  const rows = page.getByRole("table", { name: "Tables" }).locator("tr[aria-rowindex]");
  const cells = async (row) => (await rows.nth(row).getByRole("cell").allTextContents()).slice(0, 7).join("|");

  await button(page, "Written").click();
  await until(() => cells(0), "t119|done|100%|chunk|120|120|0");
  assert.ok((await rows.count()) < 60, "only the rows in sight are drawn");
  await page.getByRole("searchbox").fill("IMG");
  await until(() => cells(0), `"${odd}"|incomplete||chunk|2|1|1`);

  await button(page, `The rows set aside from "${odd}"`).click();
  await shows(page.getByRole("table", { name: "Rows set aside" }), "CHECK");
  await button(page, "Open").click();
  await shows(page.getByRole("dialog"), "<b id=injected>");
  assert.equal(await page.locator("#injected, img[src=x]").count(), 0);

  levada.kill("SIGINT");
  assert.deepEqual(await levada.ended, [3, null]);
  await shows(page, "Levada has exited.");
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: "Flow", exact: true }).click();
  await page.getByRole("link", { name: "Migration" }).click();
  await until(() => cells(0), `"${odd}"|incomplete||chunk|2|1|1`);
});

test("the demo fills a queue, is killed, goes on, verifies and stays open", async (t) => {
  const site = new Site();
  t.after(() => site.close());
  const levada = await site.levada("demo", "--listen", ":0", "--rows", "20000", "--dir", "shop");
  const page = await site.open(browser, levada.link);
  await shows(page, "write is the bottleneck");
  await shows(page, "Connection lost.");
  await shows(page, "The demo killed Levada");
  await shows(page, "every value verified");
  await until(() => /levada verify sqlite:.*\n(.*\n)*.*stays open/.test(levada.output));
  await card(page, "write").waitFor();
  assert.equal(site.sql("shop/target.db", "SELECT count(*) FROM orders"), "20000");
  levada.kill("SIGINT");
  assert.deepEqual(await levada.ended, [0, null]);
});
