import { z } from 'zod';
import { AttachmentId } from '../attachments.ts';
import { HandoffRequest } from '../bodies.ts';
import { Callback } from '../callbacks.ts';
import { ERROR_STATUS } from '../errors.ts';
import { Handoff } from '../handoff.ts';
import { PolicyFile } from '../policy.ts';
import { ErrorBody, Name, RequestId } from '../primitives.ts';
import { OPERATIONS, type Operation } from './operations.ts';

/** The version of the HTTP interface, which is only ever added to. */
export const API_VERSION = '1';

const Problem = ErrorBody.extend({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  code: z.string().describe(`An open list. Today: ${Object.keys(ERROR_STATUS).join(', ')}`),
});

const NAMED: Record<string, [z.ZodType, 'input' | 'output']> = {
  HandoffRequest: [HandoffRequest, 'input'],
  Policy: [PolicyFile, 'input'],
  Handoff: [Handoff, 'output'],
  Problem: [Problem, 'output'],
};
const PATH_PARAMETERS: Record<string, z.ZodType> = {
  id: RequestId,
  name: Name,
  shard: z.int().min(0),
  attachment_id: AttachmentId,
};

/** Request schemas forbid unknown fields, as the server does. Response schemas allow them, for later releases. */
function schemaOf(schema: z.ZodType, io: 'input' | 'output', defining?: z.ZodType): object {
  const { $schema, ...json } = z.toJSONSchema(schema, {
    io,
    override({ zodSchema, jsonSchema }) {
      if (io === 'output' && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      const name = Object.keys(NAMED).find((key) => NAMED[key]?.[0] === (zodSchema as unknown));
      if (!name || (zodSchema as unknown) === defining) return;
      for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
      jsonSchema.$ref = `#/components/schemas/${name}`;
    },
  });
  return json;
}

function parametersOf({ id, path, query, repeatable }: Operation): object[] {
  const inPath = Object.entries(PATH_PARAMETERS)
    .filter(([name]) => path.includes(`{${name}}`))
    .map(([name, schema]) => ({ name, in: 'path', required: true, schema: schemaOf(schema, 'input') }));
  const inQuery = Object.entries<z.ZodType>(query?.shape ?? {}).map(([name, schema]) => ({
    name,
    in: 'query',
    required: !schema.safeParse(undefined).success,
    schema: schemaOf(schema, 'input'),
  }));
  const names = repeatable ? ['IdempotencyKey', ...(path.startsWith('/v1/handoffs') ? ['Traceparent'] : [])] : [];
  if (['requestHandoff', 'getHandoff', 'batch'].includes(id)) names.push('Prefer');
  const headers = names.map((name) => ({ $ref: `#/components/parameters/${name}` }));
  return [...inPath, ...inQuery, ...headers];
}

function requestBodyOf(body: NonNullable<Operation['body']>): object {
  if (body === 'application/x-ndjson') return { required: true, content: { [body]: { schema: { type: 'string' } } } };
  if (body === '*/*') return { required: true, content: { [body]: {} } };
  if (body !== 'policy') {
    return {
      required: !body.safeParse({}).success,
      content: { 'application/json': { schema: schemaOf(body, 'input') } },
    };
  }
  const policy = { schema: schemaOf(PolicyFile, 'input') };
  return { required: true, content: { 'application/yaml': policy, 'application/json': policy } };
}

function describe(operation: Operation): object {
  const { id, summary, callers, body, status = 200, response } = operation;
  const content =
    typeof response === 'string'
      ? { [response]: {} }
      : { 'application/json': { schema: schemaOf(response, 'output') } };
  const problem = { $ref: '#/components/responses/Problem' };
  return {
    operationId: id,
    summary,
    description: callers.length > 0 ? `Needs a token of kind ${callers.join(' or ')}.` : 'Needs no token.',
    security: callers.length > 0 ? [{ token: [] }] : [],
    parameters: parametersOf(operation),
    ...(body && { requestBody: requestBodyOf(body) }),
    responses: { [status]: { description: 'Done', content }, '4XX': problem, '5XX': problem },
  };
}

export function openApi(): object {
  const paths: Record<string, object> = {};
  for (const operation of OPERATIONS)
    paths[operation.path] = { ...paths[operation.path], [operation.method]: describe(operation) };
  return {
    openapi: '3.1.0',
    info: { title: 'Passdown', version: API_VERSION, license: { name: 'MIT', identifier: 'MIT' } },
    paths,
    webhooks: {
      callback: {
        post: {
          summary: 'Sent to an agent’s `callback` for each ending, signed as Standard Webhooks lays down',
          requestBody: requestBodyOf(Callback),
          responses: { '2XX': { description: 'Delivered' }, 410: { description: 'Not to be sent again' } },
        },
      },
    },
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer', description: 'From `passdown token`' } },
      parameters: {
        IdempotencyKey: {
          name: 'Idempotency-Key',
          in: 'header',
          description: 'For an hour, the same key with the same body gets the first reply and has no second effect',
          schema: { type: 'string' },
        },
        Prefer: {
          name: 'Prefer',
          in: 'header',
          description: 'With `return=minimal`, a wait that runs out gives the open handoff without its content',
          schema: { type: 'string' },
        },
        Traceparent: {
          name: 'traceparent',
          in: 'header',
          description: 'W3C trace context. One that is not valid is ignored',
          schema: { type: 'string' },
        },
      },
      responses: {
        Problem: {
          description: 'An RFC 9457 problem. When `retryable` is true, send the same again',
          content: { 'application/problem+json': { schema: schemaOf(Problem, 'output') } },
        },
      },
      schemas: Object.fromEntries(
        Object.entries(NAMED).map(([name, [schema, io]]) => [name, schemaOf(schema, io, schema)]),
      ),
    },
  };
}
