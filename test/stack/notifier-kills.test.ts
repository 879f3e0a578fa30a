import { notifierKillsSuite } from '../suites/notifier-kills.ts';

// One kill at each of the three moments, and one flush.
notifierKillsSuite({ questions: 60, kills: 3 });
