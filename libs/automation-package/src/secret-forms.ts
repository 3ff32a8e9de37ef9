const HTML: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

const inJson = (text: string) => JSON.stringify(text).slice(1, -1);

/** The ways in which programs write a text out. One of several lines is also found line by line. */
export function writtenForms(value: string): string[] {
  if (/^[\w.-]*$/.test(value)) return [value];
  const lines = value.split(/\r\n?|\n/).map((line) => line.trim());
  return [value, ...lines.filter((line) => line !== value && /[\p{L}\p{N}]/u.test(line))].flatMap((text) => {
    const json = inJson(text);
    const inForm = new URLSearchParams({ '': text }).toString().slice(1);
    return [
      text,
      json,
      inJson(json),
      inJson(inJson(json)),
      json.replaceAll('/', '\\/'),
      json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
      // As console.log shows text inside an object, with whichever quotes it chooses.
      json.replaceAll('\\"', '"'),
      json.replaceAll('\\"', '"').replaceAll("'", "\\'"),
      // As CSV and SQL quote it.
      text.replaceAll('"', '""'),
      text.replaceAll("'", "''"),
      inForm,
      // A lone surrogate would make them throw.
      encodeURIComponent(Buffer.from(text).toString()),
      encodeURI(Buffer.from(text).toString()),
      ...inUrl(text),
      text.replace(/[&<>"']/g, (character) => HTML[character] ?? character),
    ];
  });
}

/** Each part of a URL escapes other characters. */
function inUrl(text: string): string[] {
  const url = Object.assign(new URL('http://host'), {
    password: text,
    pathname: `/-${text}-`,
    search: `-${text}-`,
    hash: `-${text}-`,
  });
  // A path such as `a/../b` loses a part, and what is left is no form of the value.
  return [url.password, ...[url.pathname, url.search, url.hash].map((part) => part.slice(2, -1))].filter(
    (form) => form.length >= text.length,
  );
}

const SHORTEST_ENCODED = 8;

/** The value in base64, alone or at any offset inside a longer text, as in an `Authorization: Basic` header. */
export function base64Forms(value: string): string[] {
  const bytes = Buffer.from(value);
  const inside = [0, 1, 2].map((offset) => {
    const encoded = Buffer.concat([Buffer.alloc(offset), bytes]).toString('base64');
    // Only the characters that no neighbouring byte has a share in.
    return encoded.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3));
  });
  return [bytes.toString('base64'), ...inside].filter((form) => form.length >= SHORTEST_ENCODED);
}
