import { PerformanceObserver, constants, type NodeGCPerformanceDetail } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const LEAST_GROWTH_PERCENT = 80;
const LEAST_GROWTH_BYTES = 128 * 1024 * 1024;

function setGrowth(): void {
  const percent = Math.max(LEAST_GROWTH_PERCENT, (100 * LEAST_GROWTH_BYTES) / getHeapStatistics().used_heap_size);
  setFlagsFromString(`--heap-growing-percent=${Math.round(percent)}`);
}

/**
 * Says how far the heap may grow between two full collections. By itself V8 lets a large heap reach four times what is
 * in use. One percentage for all sizes would have a small heap collected every second under load.
 */
export function paceCollections(): void {
  setGrowth();
  new PerformanceObserver((list) => {
    const collections = list.getEntries() as { detail?: NodeGCPerformanceDetail }[];
    if (collections.some(({ detail }) => detail?.kind === constants.NODE_PERFORMANCE_GC_MAJOR)) setGrowth();
  }).observe({ entryTypes: ['gc'] });
}
