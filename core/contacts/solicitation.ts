// Refuses requests that ask a person for a secret. It knows English phrasings only, so it guards against mistakes and
// will not stop a determined phisher.
import type { HandoffRequest } from '../../schemas/bodies.ts';
import { refusal } from '../intake/faults.ts';

const SECRET = [
  'pass ?(?:word|code|phrase)s?',
  'pin(?: code| number)?',
  'otp|cvv2?|cvc',
  '(?:one time|verification|security|authentication|authenticator|2fa|mfa|otp|login|sms|recovery|backup|\\w+ digit) codes?',
  '(?:api|secret|private|access|ssh|signing|encryption) (?:key|token)s?',
  '(?:seed|recovery) phrase',
  '(?:card|bank account|routing) (?:number|details)',
  '(?:payment|bank) details',
].join('|');
const ASKS = [
  "what is|what are|what's",
  '(?:tell|give|send|text|read|email|show) (?:me|us|back|out)',
  '(?:reply|respond|answer) with',
  'enter|type(?: in)?|key in|say|provide|paste|supply|spell|(?<!\\bdo )(?:i|we) need',
  '(?:share|confirm|verify|read|send|is)(?= your)',
].join('|');
const OWNER = "(?:(?:your|the|a|an|their|his|her) (?:(?!(?:to|of|for|is|was|if|that|about) )[\\w']+ ){0,3})?";
/** Words that make the secret before them a topic, and not the thing that is asked for. */
const TOPIC =
  'reset|polic|rotat|expir|manager|change|field|length|requirement|rule|still|valid|stor|leak|compromis|to be|limit|quota';
/**
 * Phrases that ask for no secret: "She could not enter the password" is a report, and "May I enter it?" asks
 * permission. With "your", a phrase always counts as a request.
 */
const REPORTED =
  "(?:not|n't|never|(?<!you) to|\\b(?:they|he|she|who|users?|customers?|(?:should|shall|may|can|do) (?:i|we)))";
const ASKING = `\\b(?:(?<!${REPORTED} )(?:${ASKS})|(?:${ASKS})(?= your))`;
/** Far quicker than the whole pattern, and most texts end here. */
const NAMES_SECRET = /pass|pin|otp|cv[vc]|code|key|token|phrase|number|details/;
const ASKS_FOR_SECRET = new RegExp(`${ASKING} ${OWNER}(?:${SECRET})\\b(?!'s| (?:${TOPIC}))`);

export const SOLICITATION = 'asks for a password, a one-time code, a key or payment data, which is never allowed';

export function asksForSecret(text: string): boolean {
  const plain = text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\p{Cf}/gu, '')
    .replaceAll('’', "'");
  return NAMES_SECRET.test(plain) && ASKS_FOR_SECRET.test(plain.replace(/[\s_-]+/g, ' '));
}

export function refuseSolicitation({
  title,
  question,
  action,
}: Pick<HandoffRequest, 'title' | 'question' | 'action'>): void {
  const fields: [text: string, ...path: PropertyKey[]][] = [
    [title, 'title'],
    [question?.text ?? '', 'question', 'text'],
  ];
  question?.choices.forEach((choice, index) => {
    for (const key of ['label', 'effect'] as const) fields.push([choice[key] ?? '', 'question', 'choices', index, key]);
  });
  // A tool's name, such as enter_password, asks the person for nothing.
  const name = action && /^\S+[_-]\S+$/.test(action.name) ? action.name : undefined;
  const [, ...path] = fields.find(([text]) => asksForSecret(name ? text.replaceAll(name, 'it') : text)) ?? [];
  if (path.length === 0) return;
  throw refusal({ path, message: SOLICITATION });
}
