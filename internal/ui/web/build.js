// Builds ../dist, which the binary embeds. The same sources give the same bytes.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = process.argv[2] ?? "../dist";
rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ["src/app.tsx", "src/index.html", "src/icon.svg"],
  loader: { ".html": "copy", ".svg": "copy" },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox128", "safari17.5"],
  legalComments: "none",
  metafile: true,
});

const packages = new Set(Object.keys(metafile.inputs).flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const notices = [...packages].sort().map((directory) => {
  const file = readdirSync(directory).find((name) => /^licen[cs]e/i.test(name));
  return `${directory.replace(/^.*node_modules\//, "")}\n\n${readFileSync(`${directory}/${file}`, "utf8").trim()}\n`;
});
writeFileSync(`${outdir}/licenses.txt`, notices.join("\n\n"));
