import { text } from '@stride/config';
import { JAVA_AGENT } from '@stride/protocol';
import * as z from 'zod';
import type { Dispatch, KeywordFile } from '../keyword.ts';
import type { PackageFiles } from '../reading/package-files.ts';
import { FUNCTION_HANDLER, keywordType } from './keyword-type.ts';

const LANGUAGES = ['groovy', 'javascript', 'java'] as const;

/** A script or a jar, which Step's Java agent runs with handlers that come from a Step installation. */
export const generalScript = keywordType({
  name: 'GeneralScript',
  fields: () => ({
    scriptLanguage: z.enum(LANGUAGES).default('groovy'),
    scriptFile: text,
    librariesFile: text.optional(),
  }),
  dispatch: ({ scriptLanguage, scriptFile, librariesFile }, { file, files }) =>
    javaDispatch(
      scriptLanguage,
      file('scriptFile', scriptFile, scriptLanguage === 'java' ? 'file or folder' : 'file', 'The script file'),
      librariesFile ? file('librariesFile', librariesFile, 'file or folder', 'The libraries file') : undefined,
      files,
    ),
});

export function javaDispatch(
  language: (typeof LANGUAGES)[number],
  script: KeywordFile,
  libraries: KeywordFile | undefined,
  files: PackageFiles,
): Dispatch {
  return {
    agentType: JAVA_AGENT,
    criteria: {},
    envelope: {
      handler: FUNCTION_HANDLER,
      handlerPackage: { path: 'step-functions-handler.jar', isOfStep: true },
      outer: {
        $functionhandler: 'step.plugins.java.handler.GeneralScriptHandler',
        $functionType: 'step.plugins.java.GeneralScriptFunctionType',
        $functionhandlerjar: { path: 'java-plugin-handler.jar', isOfStep: true },
        $functionhandlerjarCleanable: 'false',
      },
      inner: {
        $scriptlanguage: language,
        '$function.library.file': script,
        ...(libraries && { '$libraries.file': libraries }),
        ...(language === 'java'
          ? { $automationPackageFile: packageAsJar(files) }
          : { '$plugin.libraries.file': { path: `ext/${language}`, isOfStep: true } }),
      },
    },
  };
}

export function packageAsJar({ archive }: PackageFiles): KeywordFile {
  return { path: archive ?? '.', packedAs: 'package.jar' };
}
