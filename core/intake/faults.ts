// Turns zod's findings into sentences that name the field and never quote its value.
import { closest, distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { PassdownError } from '../../schemas/errors.ts';
import { firstKind } from '../screen/find.ts';

export interface Fault {
  path: readonly PropertyKey[];
  message: string;
}

// A key is the caller's text too. One that could be an address, a number or a secret is not repeated.
const PLAIN_KEY = /^(?!.*\d{5})[\p{L}_$][\p{L}\d_$ .-]{0,39}$/u;
const isPlain = (key: string): boolean => PLAIN_KEY.test(key.slice(0, 41)) && firstKind(key) === undefined;

export function pathText(path: Fault['path']): string {
  const parts = path.map((part) =>
    typeof part === 'number' ? `[${part}]` : `.${isPlain(String(part)) ? String(part) : '<key>'}`,
  );
  return parts.join('').replace(/^\./, '');
}

export function suggest(name: string, known: readonly string[]): string {
  if (known.length === 0 || name.length > 64) return '';
  const nearest = closest(name.toLowerCase(), known);
  const near = distance(name.toLowerCase(), nearest) <= Math.max(2, nearest.length / 2);
  return near ? `; did you mean "${nearest}"?` : `; the nearest known name is "${nearest}"`;
}

function fieldsAt(schema: z.core.$ZodType, path: Fault['path']): string[] {
  if (schema instanceof z.ZodPipe) return fieldsAt(schema.out, path);
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((option) => fieldsAt(option, path));
  if (schema instanceof z.ZodArray) return fieldsAt(schema.element, path.slice(1));
  if (schema instanceof z.ZodRecord) return fieldsAt(schema.valueType, path.slice(1));
  if (schema instanceof z.ZodObject) {
    const inner = schema.shape[String(path[0])] as z.core.$ZodType | undefined;
    return inner && path.length > 0 ? fieldsAt(inner, path.slice(1)) : Object.keys(schema.shape);
  }
  const { innerType } = schema._zod.def as { innerType?: z.core.$ZodType };
  return innerType ? fieldsAt(innerType, path) : [];
}

export function valueAt(value: unknown, path: Fault['path']): unknown {
  return path.reduce((at, part) => (at as Record<PropertyKey, unknown> | undefined)?.[part], value);
}

const NOUNS: Record<string, string> = {
  int: 'a whole number',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};

function sentence(issue: z.core.$ZodIssue, given: unknown): string {
  if (given === undefined) return 'is required';
  if (given === null && issue.code === 'invalid_type' && issue.path.length > 0)
    return 'must not be null; give a value or leave it out';
  if (issue.message.startsWith('must ')) return issue.message;
  switch (issue.code) {
    case 'invalid_type': {
      const hint = issue.expected === 'string' && typeof given === 'number' ? ' (put it in quotes)' : '';
      return `must be ${NOUNS[issue.expected] ?? `a ${issue.expected}`}${hint}`;
    }
    case 'invalid_value':
      return `must be one of ${issue.values.join(', ')}`;
    case 'invalid_key':
      return `is not a valid name: it ${issue.issues[0]?.message}`;
    case 'too_small':
      if (typeof given !== 'number') return 'must not be empty';
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`;
    case 'too_big':
      if (typeof given === 'number') return `must be at most ${issue.maximum}`;
      return `must have at most ${issue.maximum} ${typeof given === 'string' ? 'characters' : 'items'}`;
    default:
      return `is not valid: ${issue.message}`;
  }
}

function unknownField(schema: z.ZodType, path: Fault['path'], key: string): Fault {
  const known = fieldsAt(schema, path);
  const message =
    key.startsWith('confidence') && known.includes('signals')
      ? 'is computed by the router and cannot be stated; send "signals" instead'
      : `is not a known field${suggest(key, known)}`;
  return { path: [...path, key], message };
}

/** A union's issue gives way to those of the one alternative that has the value's type, such as the steps of an `ask`. */
function precise(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const isOtherType = ({ path, code }: z.core.$ZodIssue): boolean =>
    path.length === 0 && (code === 'invalid_type' || code === 'invalid_value');
  const [meant, ...others] = issue.errors.filter((found) => !found.some(isOtherType));
  if (!meant || others.length > 0) return [issue];
  return meant.flatMap((inner) => precise({ ...inner, path: [...issue.path, ...inner.path] }));
}

/** Unknown fields come first: a misspelt name also shows as a missing one, and the spelling is the cause. */
export function faultsOf(schema: z.ZodType, value: unknown, error: z.ZodError): Fault[] {
  const issues = error.issues.flatMap(precise);
  const unknown = issues.filter((issue) => issue.code === 'unrecognized_keys').slice(0, 20);
  const others = issues.filter((issue) => issue.code !== 'unrecognized_keys').slice(0, 20);
  return [
    ...unknown.flatMap(({ path, keys }) => keys.slice(0, 20).map((key) => unknownField(schema, path, key))),
    ...others.map((issue) => ({ path: issue.path, message: sentence(issue, valueAt(value, issue.path)) })),
  ];
}

export function refusal({ path, message }: Fault, code = 'invalid_request'): PassdownError {
  const field = pathText(path);
  return new PassdownError(code, `${field || 'The body'} ${message}`, field ? { path: field } : {});
}

/** The shortest list that is checked an item at a time, because zod would collect a fault for each of a million. */
const LONG_LIST = 1000;

function hasLongList(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value)) return value.length >= LONG_LIST || value.some(hasLongList);
  for (const key in value) if (hasLongList((value as Record<string, unknown>)[key])) return true;
  return false;
}

function checkLongLists(schema: z.core.$ZodType, value: unknown, path: Fault['path']): void {
  if (typeof value !== 'object' || value === null) return;
  if (schema instanceof z.ZodOptional) return checkLongLists(schema.unwrap(), value, path);
  if (schema instanceof z.ZodObject) {
    for (const key in schema.shape) {
      const member = (value as Record<string, unknown>)[key];
      if (typeof member === 'object') checkLongLists(schema.shape[key] as z.core.$ZodType, member, [...path, key]);
    }
  } else if (schema instanceof z.ZodArray && Array.isArray(value)) {
    const element = schema.element as z.ZodType;
    value.forEach((item: unknown, index) => {
      checkLongLists(element, item, [...path, index]);
      const error = value.length >= LONG_LIST && element.safeParse(item).error;
      if (!error) return;
      const fault = faultsOf(element, item, error)[0] as Fault;
      throw refusal({ ...fault, path: [...path, index, ...fault.path] });
    });
  }
}

/** Returns the value itself, not zod's copy, which would lose a `__proto__` key. */
export function validate<T extends z.ZodType>(schema: T, value: unknown): z.infer<T> {
  if (hasLongList(value)) checkLongLists(schema, value, []);
  const { error } = schema.safeParse(value);
  if (error) throw refusal(faultsOf(schema, value, error)[0] as Fault);
  return value as z.infer<T>;
}
