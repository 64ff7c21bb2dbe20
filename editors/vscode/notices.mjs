// Writes the licence of the extension, and of each package that its bundle has.

import { readFileSync, readdirSync, writeFileSync } from "node:fs";

const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
let text = readFileSync("../../LICENSE", "utf8");
for (const [folder, { version, dev }] of Object.entries(packages)) {
  if (folder === "" || dev) {
    continue;
  }
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  const name = folder.split("node_modules/").at(-1);
  text += `\n\n=== ${name} ${version}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
}
writeFileSync("out/NOTICES.txt", text);
