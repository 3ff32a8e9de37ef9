import { text } from '@stride/config';
import { NODE_AGENT, PROJECT_FILE } from '@stride/protocol';
import { FUNCTION_HANDLER, keywordType } from './keyword-type.ts';

export const node = keywordType({
  name: 'Node',
  // Despite its name this is an npm project: a folder or a zip.
  fields: () => ({ jsfile: text }),
  dispatch: ({ jsfile }, { file }) => ({
    agentType: NODE_AGENT,
    criteria: {},
    envelope: {
      handler: FUNCTION_HANDLER,
      outer: { $functionhandler: '', $functionType: 'step.plugins.node.NodeFunctionType' },
      inner: { [PROJECT_FILE]: file('jsfile', jsfile, 'file or folder', 'The keyword project') },
    },
  }),
});
