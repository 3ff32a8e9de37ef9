import fs from 'node:fs';
import path from 'node:path';

export async function launchChromium() {
  const folders = process.env.PATH.split(path.delimiter);
  const executablePath = folders.map((folder) => path.join(folder, 'chromium')).find((file) => fs.existsSync(file));
  if (!executablePath) throw new Error("There is no chromium on the PATH. Run 'node tools/programs.mjs chromium'.");
  const { chromium } = await import('playwright-core');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}
