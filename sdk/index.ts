export { verifyHops } from '../core/hops.ts';
export { requestIdOf } from '../core/ids.ts';
export type { Action, Context, Signals, TraceStep } from '../schemas/bodies.ts';
export { PassdownError } from '../schemas/errors.ts';
export type { Confidence, Handoff, Hop } from '../schemas/handoff.ts';
export type { Client } from './client.ts';
export { Passdown, type PassdownOptions } from './passdown.ts';
export type { Request, Result } from './types.ts';
export type { Handler, Reaction, Worker, WorkOptions } from './worker.ts';
