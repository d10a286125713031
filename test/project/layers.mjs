/** The lint rule that holds `harness` to its layers. docs/reference/architecture.md explains them. */
import { dirname, relative, resolve, sep } from 'node:path';

/** Lowest first. A layer may import the rows before its own, and not its neighbours in a row. */
const LAYERS = [
  ['support'],
  ['settings', 'load'],
  ['core/errors.ts', 'core/settings.ts'],
  ['core/findings.ts', 'core/rules.ts'],
  ['core/declare'],
  ['core/ledger'],
  ['core/seam'],
  ['core/rig'],
  ['report'],
  ['explore/shims', 'hardware', 'viewer'],
  ['explore/run', 'isolates'],
  ['explore/strategies', 'explore/replay'],
  ['explore/search'],
  ['create-rig.ts'],
  ['verify'],
  ['check.ts', 'backend.ts'],
  ['backends'],
  ['tools'],
  ['index.ts', 'no-require.cts'],
  ['vitest', 'pytest', 'cli'],
];

function within(harness, file) {
  return relative(harness, file).replaceAll(sep, '/');
}

function layerOf(path) {
  return LAYERS.flat().find((layer) => path === layer || path.startsWith(`${layer}/`));
}

const rowOf = (layer) => LAYERS.findIndex((row) => row.includes(layer));
const backendOf = (path) => /^backends\/([^/]+)\//.exec(path)?.[1];

function objection(from, to) {
  const [source, target] = [layerOf(from), layerOf(to)];
  if (source === undefined || target === undefined) {
    return `${source === undefined ? from : to} is in no layer.`;
  }
  if (backendOf(from) !== undefined) {
    const isAllowed = to === 'backend.ts' || backendOf(to) === backendOf(from);
    return isAllowed ? undefined : 'A backend imports the kit only through backend.ts.';
  }
  if (source.startsWith('explore/') && !/^(explore|support|settings|core|report)\b/.test(target)) {
    return `The explorer may not import ${target}.`;
  }
  const isAllowed = source === target || rowOf(target) < rowOf(source);
  return isAllowed ? undefined : `${source} may not import ${target}.`;
}

function packageObjection(from, name) {
  if (/^stuntrig\b/.test(name)) return 'The kit imports its own files by path.';
  const isVitest = /^vitest\b/.test(name) && layerOf(from) !== 'vitest';
  return isVitest ? 'Only harness/vitest imports Vitest.' : undefined;
}

const layers = {
  create(context) {
    const harness = resolve(context.cwd, 'harness');
    const from = within(harness, context.filename);
    const check = ({ source: node }) => {
      if (typeof node?.value !== 'string') return;
      const message = node.value.startsWith('.')
        ? objection(from, within(harness, resolve(dirname(context.filename), node.value)))
        : packageObjection(from, node.value);
      if (message !== undefined) context.report({ node, message });
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      TSImportType: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
    };
  },
};

export default { meta: { name: 'stuntrig' }, rules: { layers } };
