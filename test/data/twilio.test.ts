// The calls and texts again, with every request and response checked against Twilio's own OpenAPI document.
import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { twilioSuite } from '../suites/twilio.ts';
import { dataFile } from '../support/data.ts';
import { People } from '../support/people.ts';

const { paths, components } = JSON.parse(readFileSync(dataFile('twilio', 'twilio-openapi-subset.json'), 'utf8'));
const formats = { uri: (text) => URL.canParse(text), 'phone-number': /^\+\d+$/, endpoint: /^\+\d+$/ };
// A form holds only strings, and a list of one looks like a single value.
const ajv = new Ajv({ strict: false, logger: false, coerceTypes: 'array', formats });
const validators = new Map();
const operations = new Set();

function faultsOf(schema, value) {
  if (!validators.has(schema)) {
    const closed = schema.properties && { additionalProperties: false };
    // `nullable` beside a `$ref` is OpenAPI's, and JSON Schema has no such thing.
    const text = JSON.stringify({ ...schema, ...closed, components }, function (key, member) {
      return key === 'nullable' && !this.type ? undefined : member;
    });
    validators.set(schema, ajv.compile(JSON.parse(text)));
  }
  const validate = validators.get(schema);
  return validate(value) ? [] : validate.errors;
}

function check({ method, path, form, status, body }) {
  const operation = paths[path]?.[method.toLowerCase()];
  if (!operation) return [`No such operation: ${method} ${path}`];
  operations.add(operation.operationId);
  const fields = Object.fromEntries([...form.keys()].map((name) => [name, form.getAll(name)]));
  const request = operation.requestBody?.content['application/x-www-form-urlencoded'].schema;
  const response = status < 300 && operation.responses[status].content['application/json'].schema;
  return [...(request ? faultsOf(request, fields) : []), ...(response ? faultsOf(response, { ...body }) : [])];
}

let people;
beforeAll(async () => void (people = await People.start({ twilio: { check } })), 120_000);
afterAll(() => people?.stop(), 120_000);

twilioSuite(() => people);

test('every operation that is used was checked, and none was at fault', () => {
  expect([...operations].sort()).toEqual(['CreateCall', 'CreateMessage', 'FetchCall', 'UpdateCall']);
  expect(people.twilio.problems).toEqual([]);
});

test.each(['From=%2B1', 'To=%2B1&From=%2B1&Timeout=soon', 'To=%2B1&From=%2B1&Ring=1'])(
  'the check refuses %s',
  (form) => {
    const path = '/2010-04-01/Accounts/{AccountSid}/Calls.json';
    expect(check({ method: 'POST', path, form: new URLSearchParams(form), status: 400 })).toHaveLength(1);
  },
);
