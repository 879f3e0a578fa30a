/* global process */
// For `node --import`: the real OpenTelemetry SDK, writing each span as a line of the file that SPAN_FILE names.
import { appendFileSync } from 'node:fs';
import { NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';

const exporter = {
  export(spans, done) {
    for (const span of spans) {
      const { name, attributes, parentSpanContext } = span;
      const line = { name, attributes, ...span.spanContext(), parentId: parentSpanContext?.spanId };
      appendFileSync(process.env.SPAN_FILE, `${JSON.stringify(line)}\n`);
    }
    done({ code: 0 });
  },
  shutdown: async () => {},
};

new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
