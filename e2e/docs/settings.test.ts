// Keeps docs/configuration.md equal to the services' schemas.
import { baseUrl, SERVICE_OVERRIDES } from '@stride/config';
import { expect, test, vi } from 'vitest';
import { STEP_KEYS } from '../../apps/controller/src/step-properties.ts';
import { codeIn, rowsOf, sectionAt, sectionsOf } from './markdown.ts';
import { SCHEMAS } from './services.ts';

// The page gives a default that depends on the cores as it is on a large machine.
vi.mock('node:os', async (original) => ({ ...(await original()), availableParallelism: () => 256 }));

const PAGE = 'docs/configuration.md';

test.for(Object.keys(SCHEMAS))('the keys, types and defaults of the %s are as documented', (service) => {
  expect(documentedFor(service).sort()).toEqual(settingsOf(SCHEMAS[service]).sort());
});

test("each service's overrides are as documented", () => {
  const documented = rowsOf(sectionAt(PAGE, 'files-and-arguments'), 'Service').map((row) => {
    const [service, overrides] = Object.values(row);
    return [service.text.toLowerCase(), codeIn(overrides).filter((name) => !name.startsWith('propert'))];
  });
  expect(Object.fromEntries(documented)).toEqual(SERVICE_OVERRIDES);
});

test('the keys of step.properties are as documented', () => {
  const rows = rowsOf(sectionAt(PAGE, 'stepproperties'), "Step's key");
  expect(Object.fromEntries(rows.map((row) => Object.values(row).flatMap(codeIn)))).toEqual(STEP_KEYS);
});

/** A section's title names its services. A key that starts with a dot belongs to the heading above it. */
function documentedFor(service) {
  let applies = false;
  return sectionsOf(PAGE).flatMap((section) => {
    const { depth, text } = section.heading;
    if (depth === 2) applies = new RegExp(`${service}|Every service`, 'i').test(text);
    return (applies ? rowsOf(section, 'Key') : []).flatMap(({ Key, Type, Default }) =>
      codeIn(Key).map((key) => {
        // A default in code is the schema's. One in words is worked out later, from other settings.
        const fallback = /^`(.*?)`|^(required)$/.exec(Default.text)?.slice(1).join('');
        const parent = key.startsWith('.') ? codeIn(section.heading)[0] : '';
        return describe(parent + key, Type.text.replaceAll('`', ''), fallback);
      }),
    );
  });
}

function describe(key, type, fallback = 'none') {
  return `${key}: ${type}; default: ${fallback}`;
}

/** One line for each key. The fields of an optional group are optional, whatever the group then needs. */
function settingsOf(schema, key = '', isOptional = false) {
  const { type, innerType, defaultValue } = schema.def;
  const inner = innerType ?? schema;
  isOptional ||= type === 'optional';
  if (inner.shape) {
    return Object.entries(inner.shape).flatMap(([name, field]) =>
      settingsOf(field, key ? `${key}.${name}` : name, isOptional),
    );
  }
  const isEmpty = typeof defaultValue === 'object' && Object.keys(defaultValue).length === 0;
  const fallback = isOptional || isEmpty ? undefined : String(defaultValue ?? 'required');
  const items = inner.element?.shape ? settingsOf(inner.element, `${key}[]`) : [];
  return [describe(key, typeOf(inner), fallback), ...items];
}

function typeOf(schema) {
  if (schema === baseUrl) return 'URL';
  const { def } = schema;
  switch (def.type) {
    case 'pipe':
      return typeOf(def.out.def.type === 'transform' ? def.in : def.out);
    case 'union':
      return def.options.some((option) => option.def.type === 'string') ? 'text' : def.options.map(typeOf).join(' or ');
    case 'enum':
      return schema.options.join(', ');
    case 'number':
      return numberTypeOf(schema);
    default:
      return { string: 'text', array: 'list', record: 'map', unknown: 'any' }[def.type] ?? def.type;
  }
}

function numberTypeOf({ isInt, minValue, maxValue }) {
  const range = [minValue > 0 && `from ${minValue}`, maxValue < Number.MAX_SAFE_INTEGER && `to ${maxValue}`];
  const name = `${minValue < 0 ? 'signed ' : ''}${isInt ? 'integer' : 'number'}`;
  return [name, range.filter(Boolean).join(' ')].filter(Boolean).join(', ');
}
