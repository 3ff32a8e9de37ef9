/** The files of a new package, by path. */
export function starterFiles(name: string, keywordTypes: string): Record<string, string> {
  return {
    'automation-package.yaml': `version: 1.2.0\nname: ${JSON.stringify(name)}\n${DESCRIPTOR}`,
    '.apignore': '# The agent installs dependencies itself.\nnode_modules\n.git\n',
    'project/package.json': json({ private: true, type: 'module' }),
    'project/tsconfig.json': json({
      compilerOptions: {
        target: 'es2023',
        module: 'preserve',
        // TypeScript 6 and later would not see @types/node once it is installed.
        types: ['*'],
        strict: true,
        skipLibCheck: true,
        allowImportingTsExtensions: true,
        noEmit: true,
      },
    }),
    'project/keywords/cart.ts': KEYWORDS,
    'project/stride.d.ts': keywordTypes,
  };
}

function json(value: object): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

const DESCRIPTOR = `
# Each keyword is a function of that name, exported by a file in project/keywords.
keywords:
  - Node: { name: AddToCart, jsfile: project }
  - Node: { name: Checkout, jsfile: project }

plans:
  - name: Buy two items
    categories: [Smoke]
    root:
      # The calls of a testCase share one session.
      testCase:
        children:
          - callKeyword:
              keyword: AddToCart
              inputs:
                - item: kettle
                - price: 40
          - callKeyword:
              keyword: AddToCart
              inputs:
                - item: tea
                - price: 5
          - callKeyword:
              keyword: Checkout
              children:
                - assert: { actual: total, operator: EQUALS, expected: '45' }
`;

const KEYWORDS = `import type { Keyword } from '../stride';

interface Line {
  item: string;
  price: number;
}

/** What the keywords of one session share. */
interface State {
  cart: Line[];
}

export const AddToCart: Keyword<Line, State> = (input, output, session) => {
  session.cart = [...(session.cart ?? []), input];
  output.add('items', session.cart.length);
};

export const Checkout: Keyword<object, State> = (_input, output, session) => {
  if (!session.cart) {
    output.setBusinessError('The cart is empty.');
    return;
  }
  output.add('total', session.cart.reduce((sum, line) => sum + line.price, 0));
};
`;
