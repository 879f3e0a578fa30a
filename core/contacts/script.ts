// The words of a call. The preview and both voice channels take them from here, so they cannot differ.
import type { Question } from '../../schemas/bodies.ts';

/** All that a channel is told of a handoff: never the trace, the facts or an action's arguments. */
export interface MessageContent {
  title: string;
  /** Left out on a cold step. */
  summary?: string;
  question?: Question;
  action_name?: string;
  /** Stands in for the length of a question whose words are sealed. */
  long_question?: true;
  supervised: boolean;
}

/** The confirming key is no choice's key, and not the pound key, which people press by habit after a number. */
export const KEY = { listen: '1', decline: '0', optOut: '9', confirm: '7' } as const;

const TITLE_CHARACTERS = 200;
const SUMMARY_CHARACTERS = 600;
/** About three minutes of speech. The rules depend on this number, so a provider's lower limit is met by its sender. */
const MAX_QUESTION_CHARACTERS = 3000;

export const GREETING =
  'This is an automated call from Passdown, on behalf of an A I agent. ' +
  `Press ${KEY.listen} to hear why. Press ${KEY.optOut} at any time to stop all such calls.`;

/** Removes colour codes, control characters and the characters that reverse a line's direction. Line breaks stay. */
export function printable(text: string): string {
  return text
    .toWellFormed()
    .replace(/\p{Cc}\[[\d;]{0,20}m/gu, '')
    .replace(/\r\n?|[\u2028\u2029]/g, '\n')
    .replace(/[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu, ' ');
}

export function oneLine(text: string): string {
  return printable(text).replace(/\s+/g, ' ').trim();
}

/**
 * Cuts a text to `max` UTF-16 units, never within a character. The ellipsis is plain dots, which keeps an SMS in the
 * GSM character set.
 */
export function clip(text: string, max: number): string {
  return text.length <= max ? text : `${text.slice(0, max - 3).replace(/[\ud800-\udbff]$/, '')}...`;
}

/** One line of at most `max` units. The work does not grow with the text. */
export function gist(text: string, max: number): string {
  return clip(oneLine(clip(text, 4 * max)), max);
}

function sentence(text: string): string {
  const line = oneLine(text);
  return /[.?!]$/.test(line) ? line : `${line}.`;
}

/** The question, if it can be answered outside the inbox. An action cannot: its arguments are shown only there. */
export function answerable({ question, action_name, supervised }: MessageContent): Question | undefined {
  return supervised || action_name !== undefined ? undefined : question;
}

function menuOf({ text, choices }: Question): string {
  const offers = choices.map(
    ({ label, effect }, index) =>
      `Press ${index + 1} for: ${sentence(label)}${effect ? ` The agent says: ${sentence(effect)}` : ''}`,
  );
  return [sentence(text), ...offers, `Press ${KEY.decline} to decline. Press star to hear this again.`].join(' ');
}

function isTooLong(question: Question): boolean {
  // The menu adds fewer characters than this to the question's own, so a short one need not be worded.
  let atMost = question.text.length + 100;
  for (const { label, effect = '' } of question.choices) atMost += label.length + effect.length + 50;
  return atMost > MAX_QUESTION_CHARACTERS && menuOf(question).length > MAX_QUESTION_CHARACTERS;
}

/** The words that a person hears after pressing the key to listen. */
export function briefingOf(subject: MessageContent): string {
  const { title, summary } = subject;
  const question = answerable(subject);
  return [
    sentence(gist(title, TITLE_CHARACTERS)),
    ...(summary ? [sentence(gist(summary, SUMMARY_CHARACTERS))] : []),
    question ? menuOf(question) : 'This cannot be settled by phone. Please sign in to your Passdown inbox. Goodbye.',
  ].join(' ');
}

export function confirmationOf(label: string): string {
  return `You chose: ${sentence(label)} Press ${KEY.confirm} to confirm, or star to go back.`;
}

/** Why a question cannot be put in a call, if it cannot. A supervised call only points to the inbox. */
export function whyNotSpeakable({
  question,
  supervised,
  long_question,
}: MessageContent): 'needs_question' | 'too_long' | undefined {
  if (supervised) return undefined;
  if (!question?.choices.every(({ effect }) => effect)) return 'needs_question';
  return long_question || isTooLong(question) ? 'too_long' : undefined;
}
