import fs from 'node:fs';
import { Script } from 'node:vm';

export interface Bundle<Exports> {
  exports: Exports;
  /**
   * Set if V8 had to compile the text, and the folder can be written. It stores the bytecode of every function that
   * has run by then, so it is called at the end of a typical run.
   */
  storeBytecode: (() => void) | undefined;
}

/**
 * Runs a bundle of `tools/build.mjs` from the bytecode beside it, since compiling would be the larger part of a short
 * run. Bytecode suits one version of V8 and one set of its flags. Node's own compile cache needs Node 22.
 */
export function loadBundle<Exports>(name: string): Bundle<Exports> {
  const [file, bytecodeFile] = [`${__dirname}/${name}.js`, `${__dirname}/${name}.bytecode`];
  const cachedData = fs.existsSync(bytecodeFile) ? fs.readFileSync(bytecodeFile) : undefined;
  // The build escapes all but ASCII, which spares decoding megabytes.
  const script = new Script(fs.readFileSync(file, 'latin1'), { filename: file, cachedData });
  const isStale = !cachedData || script.cachedDataRejected;
  const storeBytecode = isStale ? storerOf(script, file, bytecodeFile) : undefined;
  return { exports: script.runInThisContext()(require, __dirname, (url: string) => import(url)), storeBytecode };
}

function storerOf(script: Script, file: string, bytecodeFile: string): (() => void) | undefined {
  try {
    fs.accessSync(__dirname, fs.constants.W_OK);
  } catch {
    return undefined;
  }
  const loadedMs = fs.statSync(file).ctimeMs;
  return () => {
    const aside = `${bytecodeFile}.${process.pid}`;
    try {
      // V8 compares only the text's length, and would take this bytecode for that of an upgrade.
      if (fs.statSync(file).ctimeMs !== loadedMs) return;
      fs.writeFileSync(aside, script.createCachedData());
      fs.renameSync(aside, bytecodeFile);
    } catch {
      // The next run is only slower.
      fs.rmSync(aside, { force: true });
    }
  };
}
