export { KafkaPassdown, type KafkaPassdownOptions } from './passdown.ts';
export { KafkaAuditor, type KafkaAuditorOptions } from './auditor.ts';
export type { AuditEvent } from './winning-events.ts';
