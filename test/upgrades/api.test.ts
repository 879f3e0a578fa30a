// Lists what programs can depend on, a line each. A release may add lines to the saved list, and may never drop one.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { createProgram } from '../../cli/usage/program.ts';
import { ERROR_STATUS } from '../../schemas/errors.ts';
import { EVENT_DATA } from '../../schemas/events.ts';
import { jsonSchema, SCHEMA_NAMES } from '../../schemas/json-schema.ts';
import { OPERATIONS } from '../../schemas/specs/operations.ts';

const root = new URL('../../', import.meta.url);

/** Each export of the built package, with the members and the call signatures that it declares. */
function* exportLines() {
  const entries = Object.entries(JSON.parse(readFileSync(new URL('package.json', root), 'utf8')).exports)
    .filter(([, { types }]) => types)
    .map(([path, { types }]) => [path.replace('.', 'passdown'), fileURLToPath(new URL(types, root))]);
  const program = ts.createProgram(
    entries.map(([, file]) => file),
    { module: ts.ModuleKind.NodeNext, strict: true, skipLibCheck: true, types: ['node'] },
  );
  const checker = program.getTypeChecker();
  const parameters = (signature) =>
    `(${signature.parameters.map(({ valueDeclaration: node }, index) => `${ts.isIdentifier(node.name) ? node.name.text : `arg${index}`}${checker.isOptionalParameter(node) ? '?' : ''}`).join(', ')})`;
  for (const [entry, file] of entries) {
    for (const exported of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))) {
      const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      const name = `${entry} ${exported.name}`;
      yield name;
      const value = checker.getTypeOfSymbol(symbol);
      for (const signature of [...value.getCallSignatures(), ...value.getConstructSignatures()])
        yield name + parameters(signature);
      for (const member of checker.getDeclaredTypeOfSymbol(symbol).getProperties()) {
        if (
          /^(#|__)/.test(member.name) ||
          member.declarations?.some((node) => /typescript.lib/.test(node.getSourceFile().fileName))
        )
          continue;
        yield `${name}.${member.name}`;
        for (const signature of checker.getTypeOfSymbol(member).getCallSignatures())
          yield `${name}.${member.name}${parameters(signature)}`;
      }
    }
  }
}

function* commandLines(command, path = 'cli') {
  yield `${path} ${command.registeredArguments.map((argument) => argument.name()).join(' ')}`.trim();
  for (const { flags } of command.options) yield `${path} ${flags}`;
  for (const child of command.commands) yield* commandLines(child, `${path} ${child.name()}`);
}

function* fieldLines(schema, path) {
  for (const [name, inner] of Object.entries(schema.properties ?? {})) {
    yield `${path}.${name}${schema.required?.includes(name) ? '' : '?'}`;
    yield* fieldLines(inner, `${path}.${name}`);
  }
  for (const value of schema.enum ?? []) yield `${path} = ${value}`;
  for (const inner of schema.anyOf ?? []) yield* fieldLines(inner, `${path}(${inner.properties?.type?.const ?? ''})`);
  for (const inner of [schema.items, schema.additionalProperties]) if (inner) yield* fieldLines(inner, `${path}[]`);
}

test('the public interface is the saved one', async () => {
  const lines = [
    ...exportLines(),
    ...commandLines(createProgram()),
    ...OPERATIONS.flatMap(({ method, path, query }) =>
      ['', ...Object.keys(query?.shape ?? {})].map((name) => `http ${method} ${path}${name && `?${name}`}`),
    ),
    ...Object.entries(ERROR_STATUS).map(([code, status]) => `error ${code} ${status}`),
    ...Object.keys(EVENT_DATA).map((type) => `event ${type}`),
    ...SCHEMA_NAMES.flatMap((name) => [...fieldLines(jsonSchema(name), `schema ${name}`)]),
  ];
  await expect(`${[...new Set(lines)].sort().join('\n')}\n`).toMatchFileSnapshot('../fixtures/api.txt');
});
