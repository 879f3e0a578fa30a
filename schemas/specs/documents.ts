import { jsonSchema, SCHEMA_NAMES } from '../json-schema.ts';
import { asyncApi } from './asyncapi.ts';
import { openApi } from './openapi.ts';

/** The files of schemas/json/, by name. */
export function documents(): Record<string, object> {
  const schemas = Object.fromEntries(SCHEMA_NAMES.map((name) => [name, jsonSchema(name)]));
  return { ...schemas, openapi: openApi(), asyncapi: asyncApi() };
}
