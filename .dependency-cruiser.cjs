/* global module */
const layers = '^(schemas|core|bus|services|sdk|cli|test|bench|scripts)/';
const only = (name, from, allowed) => ({ name, severity: 'error', from, to: { path: layers, pathNot: allowed } });

module.exports = {
  forbidden: [
    only('schemas-stand-alone', { path: '^schemas/' }, '^schemas/'),
    only('core-imports-schemas', { path: '^core/' }, '^(schemas|core)/'),
    only('bus-imports-core', { path: '^bus/' }, '^(schemas|core|bus)/'),
    only('services-never-import-each-other', { path: '^services/([^/]+)/' }, '^(schemas|core|bus|services/$1)/'),
    only('sdk-is-light', { path: '^sdk/', pathNot: '^sdk/kafka/' }, '^(schemas|core|sdk)/'),
    only('kafka-sdk-imports-bus', { path: '^sdk/kafka/' }, '^(schemas/|core/|sdk/|bus/kafka/|bus/[^/]+$)'),
    only('examples-use-public-exports', { path: '^examples/' }, '^sdk/(index|[^/]+/index)\\.ts$'),
    {
      name: 'core-is-pure',
      severity: 'error',
      from: { path: '^core/' },
      to: { dependencyTypes: ['core'], pathNot: '^(node:)?(crypto|buffer)$' },
    },
    {
      name: 'services-know-only-the-ports',
      severity: 'error',
      from: { path: '^services/' },
      to: { path: '^bus/(kafka|redis)/' },
    },
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsConfig: { fileName: 'tsconfig.json' },
    tsPreCompilationDeps: true,
  },
};
