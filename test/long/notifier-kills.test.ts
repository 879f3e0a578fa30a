import { notifierKillsSuite } from '../suites/notifier-kills.ts';

// PASSDOWN_TEST_KILLS=200 gives each question a kill of its own.
notifierKillsSuite({ questions: 200, kills: Number(process.env.PASSDOWN_TEST_KILLS ?? 6) });
