export { KafkaPassdown, type KafkaPassdownOptions } from './passdown.ts';
