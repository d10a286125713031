/** Finds the file behind a specifier. */
import fs from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import type {
  NapiResolveOptions,
  ResolveResult,
  ResolverFactory,
  TsconfigCompilerOptions,
} from 'oxc-resolver';
import { resolver } from './libraries.ts';
import { isSharedFile } from './shared.ts';

export type Way = 'import' | 'require';

export interface Resolution {
  readonly path?: string | undefined;
  /** What the file's extension or its package.json says that it is. */
  readonly type?: string | undefined;
  /** Whether it is the kit's or the runner's. */
  readonly isShared: boolean;
  /** The built-in module that a package's `imports` lead to. */
  readonly builtin?: string | undefined;
  readonly error?: string | undefined;
}

export const isTypeScript = (file: string): boolean => /\.[cm]?tsx?$/.test(file);
export const isDependency = (file: string): boolean => /[\\/]node_modules[\\/]/.test(file);
export const isPath = (specifier: string): boolean =>
  /^\.\.?(?:[\\/]|$)/.test(specifier) || isAbsolute(specifier);

/** Taken now, since a backend may stand in front of it later. */
const { statSync } = fs;

export const isFolder = (path: string): boolean =>
  statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

/** What tsx and Vitest allow in a project's own files. A dependency gets Node's rules alone. */
const PROJECT_RULES: NapiResolveOptions = {
  tsconfig: 'auto',
  extensions: ['.js', '.json', '.node', '.ts', '.tsx', '.mjs', '.mts'],
  extensionAlias: {
    '.js': ['.js', '.ts', '.tsx'],
    '.mjs': ['.mjs', '.mts'],
    '.cjs': ['.cjs', '.cts'],
  },
};

const resolvers = new Map<string, ResolverFactory>();
/** One for each file, since a lookup is far quicker with the very same string. */
const files = new Map<string, Resolution>();

function resolverFor(way: Way, isProject: boolean): ResolverFactory {
  const key = `${way} ${isProject}`;
  let made = resolvers.get(key);
  if (made === undefined) {
    made = new (resolver().ResolverFactory)({
      conditionNames: ['node', 'node-addons', 'module-sync', way, ...conditionsOfProcess()],
      moduleType: true,
      builtinModules: true,
      ...(isProject && PROJECT_RULES),
    });
    resolvers.set(key, made);
  }
  return made;
}

function conditionsOfProcess(): string[] {
  const flags = `${process.env['NODE_OPTIONS'] ?? ''} ${process.execArgv.join(' ')}`;
  return [...flags.matchAll(/\s(?:-C|--conditions)[= ](\S+)/g)].map((match) => match[1]!);
}

export function resolveFile(specifier: string, importer: string, way: Way): Resolution {
  const look = (isProject: boolean): ResolveResult => {
    const factory = resolverFor(way, isProject);
    const attempt = (): ResolveResult =>
      isProject
        ? factory.resolveFileSync(importer, specifier)
        : factory.sync(dirname(importer), specifier);
    const first = attempt();
    if (first.error === undefined || first.builtin) return first;
    // A test may have written the file since the resolver last looked in its folder.
    factory.clearCache();
    return attempt();
  };
  let result = look(!isDependency(importer));
  // The `paths` of a tsconfig.json may give a package its types.
  if (/\.d\.[cm]?ts$/.test(result.path ?? '')) {
    const code = look(false);
    if (code.path !== undefined) result = code;
  }
  const { path, moduleType: type, error, builtin } = result;
  if (path === undefined) return { error, builtin: builtin?.resolved, isShared: false };
  if (!files.has(path)) files.set(path, { path, type, isShared: isSharedFile(path) });
  return files.get(path)!;
}

export function compilerOptionsFor(file: string): TsconfigCompilerOptions {
  return (
    resolverFor('import', !isDependency(file)).findTsconfigSync(file)?.tsconfig.compilerOptions ??
    {}
  );
}
