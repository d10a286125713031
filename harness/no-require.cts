// Node's own `require` takes the `module-sync` export, and a bundler takes `module`. Only a loader
// that can do neither gets this file.
throw new Error(
  "stuntrig is an ES module, which this require() cannot load. Jest's CommonJS mode is not " +
    'supported: run this file with Vitest or `node --test`, on Node 20.19 or later.',
);
