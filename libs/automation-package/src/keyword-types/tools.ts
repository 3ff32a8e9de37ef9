import fs from 'node:fs';
import path from 'node:path';
import { text } from '@stride/config';
import { NODE_AGENT } from '@stride/protocol';
import { TOOL_CALL, TOOLS } from '@stride/tool-keywords';
import type { Tool } from '@stride/tool-keywords';
import { problemWithPath } from '../reading/package-files.ts';
import type { PackageFiles } from '../reading/package-files.ts';
import { FUNCTION_HANDLER } from './keyword-type.ts';
import type { KeywordType } from './keyword-type.ts';

/** The types that our agent runs through an installed program. */
export const TOOL_TYPES = TOOLS.map((tool): KeywordType => ({
  name: tool.type,
  fields: () => ({ [tool.script.field]: text, ...tool.settings() }),
  dispatch(fields, { file, files }) {
    const { field, what } = tool.script;
    const script = file(field, String(fields[field]), 'file', what).path;
    const folder = folderOf(script, tool, files);
    const settings = Object.fromEntries(Object.keys(tool.settings()).map((name) => [name, fields[name]]));
    return {
      agentType: NODE_AGENT,
      criteria: { [tool.attribute]: 'true' },
      envelope: {
        handler: FUNCTION_HANDLER,
        outer: {},
        inner: {
          [TOOL_CALL.type]: tool.type,
          [TOOL_CALL.folder]: { path: folder },
          [TOOL_CALL.script]: path.posix.relative(folder, script),
          [TOOL_CALL.settings]: JSON.stringify(settings),
        },
      },
    };
  },
}));

/** The script's folder, or the one above it that also holds what the script and its imports name with `../`. */
function folderOf(script: string, { script: { paths, included } }: Tool, files: PackageFiles): string {
  let folder = path.posix.dirname(script);
  const scripts = new Set([script]);
  for (const one of scripts) {
    if (problemWithPath(one, files, 'file')) continue;
    for (const [, written = ''] of fs.readFileSync(path.join(files.root, one), 'utf8').matchAll(paths)) {
      const named = path.posix.join(one, '..', written);
      if (`${named}/`.startsWith('../')) continue;
      while (folder !== '.' && !`${named}/`.startsWith(`${folder}/`)) folder = path.posix.dirname(folder);
      if (included.test(named)) scripts.add(named);
    }
  }
  return folder;
}
