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

/** A type by its alternatives, so that one which gains another loses no line. An unnamed object is just `object`. */
function kindsOf(checker, type) {
  if (type.isUnion()) return type.types.flatMap((member) => kindsOf(checker, member));
  if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) return [checker.typeToString(type)];
  const name = (type.aliasSymbol ?? type.symbol)?.name ?? '__';
  if (!/^(Promise|Array|ReadonlyArray)$/.test(name))
    return [type.getCallSignatures().length > 0 ? 'function' : /^(__|\$|output)/.test(name) ? 'object' : name];
  return kindsOf(checker, checker.getTypeArguments(type)[0]).map((kind) => `${name}<${kind}>`);
}

/** Each export of the built package, with the members and the call signatures that it declares, and their types. */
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
  const typed = (name, type) => kindsOf(checker, type).map((kind) => `${name}: ${kind}`);
  function* callLines(name, signatures) {
    for (const signature of signatures) {
      const call = name + parameters(signature);
      yield* typed(call, signature.getReturnType());
      for (const [index, parameter] of signature.parameters.entries())
        yield* typed(`${call} #${index}`, checker.getTypeOfSymbol(parameter));
    }
  }
  for (const [entry, file] of entries) {
    for (const exported of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))) {
      const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      const name = `${entry} ${exported.name}`;
      yield name;
      const value = checker.getTypeOfSymbol(symbol);
      yield* callLines(name, [...value.getCallSignatures(), ...value.getConstructSignatures()]);
      for (const member of checker.getDeclaredTypeOfSymbol(symbol).getProperties()) {
        if (
          /^(#|__)/.test(member.name) ||
          member.declarations?.some((node) => /typescript.lib/.test(node.getSourceFile().fileName))
        )
          continue;
        const type = checker.getTypeOfSymbol(member);
        yield* typed(`${name}.${member.name}`, type);
        yield* callLines(`${name}.${member.name}`, type.getCallSignatures());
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
  for (const type of [schema.type ?? []].flat()) yield `${path}: ${type}`;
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
