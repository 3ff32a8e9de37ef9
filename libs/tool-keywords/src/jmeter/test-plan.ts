/** Text and attributes have their `<` escaped, so only comments and CDATA can hold what looks like a tag. */
const TAGS = /<!--[^]*?-->|<!\[CDATA\[[^]*?\]\]>|<(\/?)hashTree\s*(\/?)>/g;
/** The file's own tree is the first level, and that of the test plan the second. */
const PLAN_DEPTH = 2;

/**
 * A test plan with variables added, or undefined if the file is none. They are defined before its other elements, which
 * may use them, and again after those, so that they win.
 */
export function withVariables(jmx: Buffer, variables: Map<string, string>): Buffer | undefined {
  // Only ASCII is added, so whatever else the bytes are, they stay as they are.
  const xml = jmx.toString('latin1');
  const element = argumentsOf(variables);
  let depth = 0;
  let start = 0;
  for (const { 0: tag, 1: isEnd, 2: isEmpty, index } of xml.matchAll(TAGS)) {
    if (tag.startsWith('<!')) continue;
    if (isEmpty) {
      if (depth + 1 === PLAN_DEPTH) return jmx;
    } else if (!isEnd) {
      if (++depth === PLAN_DEPTH) start = index + tag.length;
    } else if (depth-- === PLAN_DEPTH) {
      return Buffer.from([xml.slice(0, start), xml.slice(start, index), xml.slice(index)].join(element), 'latin1');
    }
  }
  return undefined;
}

function argumentsOf(variables: Map<string, string>): string {
  const items = [...variables].map(
    ([name, value], index) =>
      `<elementProp name="${index}" elementType="Argument"><stringProp name="Argument.name">${literal(name)}</stringProp><stringProp name="Argument.value">${literal(value)}</stringProp></elementProp>`,
  );
  return `<Arguments guiclass="ArgumentsPanel" testclass="Arguments" testname="Inputs" enabled="true"><collectionProp name="Arguments.arguments">${items.join('')}</collectionProp></Arguments><hashTree/>`;
}

/** JMeter would run a `${...}` in the text itself, but leaves alone what a function returns. */
function literal(text: string): string {
  if (/^[\w.-]*$/.test(text)) return text;
  return `\${__urldecode(${new URLSearchParams({ '': text }).toString().slice(1)})}`;
}

/** The text of a Java properties file. */
export function propertiesFile(properties: Iterable<[string, string]>): Buffer {
  const escape = (text: string) =>
    text.replace(/[^\w.-]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return Buffer.from([...properties].map(([name, value]) => `${escape(name)}=${escape(value)}\n`).join(''));
}
