// alien-signals and Preact's signals, neither of which is for threads. ../../README.md gives the
// protocol. A process runs one library, which keeps the call sites monomorphic.
import * as preact from "@preact/signals-core";
import * as alien from "alien-signals";

const WARM_UP_RUNS = 3;

const libraries = {
  "alien-signals": { ...alien, get: (node) => node(), set: (node, value) => node(value) },
  "preact-signals": {
    ...preact,
    get: (node) => node.value,
    set: (node, value) => (node.value = value),
  },
};

function diamond({ computed, get }, source) {
  const a = computed(() => get(source) + 1);
  const b = computed(() => get(source) * 2);
  return computed(() => get(a) + get(b));
}

function grid({ computed, get }, source) {
  let layer = Array.from({ length: 100 }, (_, j) => computed(() => get(source) + j));
  for (let depth = 1; depth < 10; depth++) {
    layer = layer.map((a, j, above) => {
      const b = above[(j + 1) % above.length];
      return computed(() => get(a) + get(b));
    });
  }
  return computed(() => layer.reduce((sum, node) => sum + get(node), 0));
}

const workloads = {
  diamond: { build: diamond, updates: 1e6, operations: 1e6 },
  grid: { build: grid, updates: 2000, operations: 2e6 },
};

function measure(name, { build, updates, operations }, library) {
  const { signal, effect, get, set } = library;
  const source = signal(0);
  const root = build(library, source);
  const total = new Float64Array(1); // a captured number would be boxed at each update
  effect(() => {
    total[0] += get(root);
  });
  for (let run = -WARM_UP_RUNS; run < (process.env.REPS ?? 5); run++) {
    set(source, 0);
    total[0] = 0;
    const began = performance.now();
    for (let i = 1; i <= updates; i++) set(source, i);
    const took = (performance.now() - began) * 1e6;
    if (run >= 0) console.log(name, (took / operations).toFixed(3), total[0]);
  }
}

const [workload, variant] = process.argv.slice(2);
if (!workloads[workload] || !libraries[variant]) throw new Error("no such workload and variant");
measure(`${workload} ${variant}`, workloads[workload], libraries[variant]);
