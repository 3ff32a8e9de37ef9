const HTML: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

/** A text that is split by this has its special characters at the odd places. */
const SPECIAL = /([^\w.-])/u;
const MOST_KEPT = 10_000;
const encodings = new Map<string, string[]>();
const distinctWays = new Map<string, number[]>();

const inJson = (text: string) => JSON.stringify(text).slice(1, -1);

/** The ways in which programs write a text out. One of several lines is also found line by line. */
export function writtenForms(value: string): string[] {
  if (!SPECIAL.test(value)) return [value];
  const forms = encodedForms(value);
  if (!/[\r\n]|^\s|\s$/.test(value)) return forms;
  const lines = value.split(/\r\n?|\n/).map((line) => line.trim());
  return forms.concat(lines.filter((line) => /[\p{L}\p{N}]/u.test(line)).flatMap(encodedForms));
}

function encodedForms(text: string): string[] {
  const parts = text.split(SPECIAL);
  let specials = '';
  for (let at = 1; at < parts.length; at += 2) if (!specials.includes(parts[at] ?? '')) specials += parts[at];
  return remembered(distinctWays, specials, waysFor).map((way) =>
    parts.reduce((form, part, at) => form + ((at % 2 && remembered(encodings, part, encode)[way]) || part)),
  );
}

/** Most ways of writing agree on the few special characters that one value has. This gives one of each kind. */
function waysFor(specials: string): number[] {
  const rows = Array.from(specials, (character) => remembered(encodings, character, encode));
  return [...new Map((rows[0] ?? ['']).map((_, way) => [rows.map((row) => row[way]).join(), way])).values()];
}

function remembered<Value>(known: Map<string, Value>, key: string, make: (key: string) => Value): Value {
  let value = known.get(key);
  if (value) return value;
  if (known.size >= MOST_KEPT) known.clear();
  known.set(key, (value = make(key)));
  return value;
}

/** One character in each way of writing, always in the same order. */
function encode(character: string): string[] {
  const json = inJson(character);
  // A lone surrogate would make the encoders of URLs throw.
  const bytes = Buffer.from(character);
  const url = Object.assign(new URL('http://host'), {
    password: character,
    pathname: `/-${character}-`,
    search: `-${character}-`,
    hash: `-${character}-`,
  });
  return [
    character,
    // As its UTF-8 looks inside binary data.
    bytes.toString('latin1'),
    json,
    inJson(json),
    inJson(inJson(json)),
    json.replace('/', '\\/'),
    json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
    // As console.log shows text inside an object, with whichever quotes it chooses.
    character === '"' ? character : json,
    character === '"' ? character : json.replace("'", "\\'"),
    // As CSV and SQL quote it.
    character.replace('"', '""'),
    character.replace("'", "''"),
    HTML[character] ?? character,
    new URLSearchParams({ '': character }).toString().slice(1),
    encodeURIComponent(bytes.toString()),
    encodeURI(bytes.toString()),
    // Each part of a URL escapes other characters.
    url.password,
    ...[url.pathname, url.search, url.hash].map((part) => part.slice(2, -1)),
  ];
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
