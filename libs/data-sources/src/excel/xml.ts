import { SaxesParser } from 'saxes';

export interface Element {
  /** Without its namespace prefix. An attribute such as `r:id` is also given as `id`. */
  name: string;
  prefix: string;
  attributes: Record<string, string | undefined>;
  parent: Element | undefined;
  text: string;
  /** Where its opening tag starts, where its content starts, and where it ends. */
  start: number;
  contentStart: number;
  end: number;
}

/** Calls `onClose` with each element, children first. No tree is kept, since a sheet can have millions. */
export function walkXml(xml: string, onClose: (element: Element) => void): void {
  const parser = new SaxesParser();
  let current: Element | undefined;
  const addText = (text: string) => {
    if (current) current.text += text;
  };
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('opentag', ({ name, attributes }) => {
    const prefix = name.slice(0, name.indexOf(':') + 1);
    for (const key in attributes) if (key.endsWith(':id')) attributes.id = attributes[key] ?? '';
    const { position } = parser;
    current = {
      name: name.slice(prefix.length),
      prefix,
      attributes,
      parent: current,
      text: '',
      start: xml.lastIndexOf('<', position - 1),
      contentStart: position,
      end: 0,
    };
  });
  parser.on('closetag', () => {
    if (!current) return;
    current.end = parser.position;
    onClose(current);
    current = current.parent;
  });
  parser.write(xml).close();
}

export function elementsNamed(xml: string, name: string): Element[] {
  const found: Element[] = [];
  if (xml) walkXml(xml, (element) => element.name === name && found.push(element));
  return found;
}

/** Replaces the content of an element, which may have been written as `<empty/>`. */
export function withContent(xml: string, element: Element, change: (content: string) => string): string {
  const { prefix, name, start, contentStart, end } = element;
  const openingTag = xml.slice(start, contentStart).replace(/\/>$/, '>');
  const content = xml.slice(contentStart, Math.max(contentStart, xml.lastIndexOf('<', end - 1)));
  return `${xml.slice(0, start)}${openingTag}${change(content)}</${prefix}${name}>${xml.slice(end)}`;
}

export const escapeXml = (text: string): string =>
  text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/** Excel writes a character that XML cannot hold as `_x0001_`. */
export function encodeText(text: string): string {
  const awkward = /_(?=x[\da-f]{4}_)|[^\t\n -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/giu;
  return escapeXml(
    text.replace(awkward, (character) => `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`),
  );
}

export function decodeText(text: string): string {
  return text.replace(/_x([\da-f]{4})_/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
}
