// Writes schemas/json/ from the zod definitions. A test fails when the two differ.
import { mkdirSync, writeFileSync } from 'node:fs';
import { jsonSchema, SCHEMA_NAMES } from '../schemas/json-schema.ts';

const folder = new URL('../schemas/json/', import.meta.url);
mkdirSync(folder, { recursive: true });
for (const name of SCHEMA_NAMES) {
  writeFileSync(new URL(`${name}.json`, folder), `${JSON.stringify(jsonSchema(name), null, 2)}\n`);
}
