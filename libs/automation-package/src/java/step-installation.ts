import fs from 'node:fs';
import path from 'node:path';
import { withZip } from '@stride/file-transfer';
import { describeError, errorCode, InputError } from '@stride/protocol';
import { isDirectory, renameOver, sha256 } from '@stride/system';

/** Where Step's controller has its handlers, which spares opening its other jars. */
const LIKELY = /^step-functions-(client|plugins-java-def)/;
const HINT = "stepHome must be the folder of Step's controller, the one with lib and ext.";

/**
 * Finds a part of a Step installation: a folder of jars under `ext`, or a handler. Handlers are jars inside the
 * controller's jars, and are copied out into `directory`.
 */
export async function locateInStep(home: string, wanted: string, directory: string): Promise<string> {
  const lacks = (what: string) =>
    new InputError('BAD_STEP_HOME', `The Step installation ${home} ${what}.`, { hint: HINT });
  if (!isDirectory(home)) throw lacks('is not a folder');
  if (!wanted.endsWith('.jar')) {
    const folder = path.join(home, wanted);
    if (jarsIn(folder, true).length > 0) return folder;
    throw lacks(`has no script engine, which is the jars in ${wanted}`);
  }
  const jars = [path.join(home, 'lib'), home].flatMap((folder) => jarsIn(folder, false));
  const isLikely = (jar: string) => Number(LIKELY.test(path.basename(jar)));
  const damaged: string[] = [];
  for (const jar of jars.sort((one, other) => isLikely(other) - isLikely(one))) {
    const { size, ctimeMs } = fs.statSync(jar);
    const target = path.join(directory, sha256(`${jar} ${size} ${ctimeMs}`).slice(0, 16), wanted);
    try {
      if (fs.existsSync(target) || (await copyOut(jar, wanted, target))) return target;
    } catch (error) {
      if (errorCode(error) !== 'BAD_ARCHIVE') throw error;
      damaged.push(`. ${path.basename(jar)} could not be read: ${describeError(error).replace(/\.$/, '')}`);
    }
  }
  throw lacks(`has no ${wanted} inside any jar of its lib folder${damaged.join('')}`);
}

function jarsIn(folder: string, recursive: boolean): string[] {
  const names = isDirectory(folder) ? fs.readdirSync(folder, { recursive, encoding: 'utf8' }) : [];
  return names.filter((name) => name.endsWith('.jar')).map((name) => path.join(folder, name));
}

async function copyOut(jar: string, name: string, target: string): Promise<boolean> {
  await withZip(jar, async (zip) => {
    for await (const member of zip.members()) {
      if (member.name !== name) continue;
      fs.mkdirSync(path.dirname(target), { recursive: true });
      const descriptor = fs.openSync(`${target}.part`, 'w');
      await member.read((chunk) => fs.writeFileSync(descriptor, chunk)).finally(() => fs.closeSync(descriptor));
      return renameOver(`${target}.part`, target);
    }
  });
  return fs.existsSync(target);
}
