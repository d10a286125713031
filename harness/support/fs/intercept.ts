/**
 * The one way in which backends stand behind `node:fs`. It replaces the functions of the native
 * binding, so the checks on arguments, streams, `FileHandle`, `rm` and the like stay Node's own.
 */
import { syncBuiltinESMExports } from 'node:module';
import { interceptedResources, Patches, shared } from '../patches.ts';
import {
  announceRealCallback,
  type BindingFunction,
  CALLBACK_RESOURCE,
  type FsCompletion,
  fsBinding,
  takeRealRequest,
} from './binding.ts';
import { patchFolders } from './folders.ts';
import type { FsServer } from './server.ts';
import { answerOf, complete, followOther, serverFor, servers, StackRequest } from './servers.ts';
import { type Shortcut, SHORTCUTS, takeOverReadFile } from './shortcuts.ts';
import { patchStreams } from './streams.ts';
import { type Translation, TRANSLATIONS } from './translations.ts';

function translated(name: string, how: Translation, original: BindingFunction): BindingFunction {
  const binding = fsBinding();
  return function replacement(...args: unknown[]): unknown {
    if (takeRealRequest() || servers.length === 0 || how.accepts?.(args) === false) {
      return original.apply(binding, args);
    }
    const to = args[how.arity] as FsCompletion | symbol | undefined;
    const given = how.args?.(args) ?? args.slice(0, how.arity);
    const request = new StackRequest(how.name ?? name, given, to === undefined, replacement);
    const server = serverFor(request);
    if (server === undefined) {
      // A server that does not claim a path may still have corrected it.
      if (typeof args[0] === 'string') args[0] = given[0];
      if (typeof to === 'object') announceRealCallback();
      const result = original.apply(binding, args);
      const isOnPath = typeof args[0] !== 'number' && request.name !== 'open';
      if (to !== undefined && isOnPath && !request.isUsers) {
        followOther(typeof to === 'object' ? to : (result as Promise<unknown>));
      }
      return result;
    }
    const shape = (result: unknown): unknown =>
      how.result ? how.result(result as never, args, request, server) : result;
    if (to === undefined) return shape(server.serve(request));
    const answer = answerOf(server, request).then(shape);
    if (typeof to === 'symbol') return answer;
    takeOverReadFile(to.context, server);
    return complete(to, answer);
  };
}

function cutShort(how: Shortcut, original: BindingFunction): BindingFunction {
  const real = original.bind(fsBinding());
  return function replacement(...args: unknown[]): unknown {
    if (takeRealRequest() || servers.length === 0) return real(...args);
    const [name, ...given] = how.first(args);
    const [subject] = given;
    const request = new StackRequest(name, given, true, replacement);
    const server = serverFor(request);
    if (server) return how.run(server, request, args, real);
    return real(...args.with(args.indexOf(subject), given[0]));
  };
}

const install = shared(() => {
  const binding: Record<string, BindingFunction> = fsBinding();
  const patches = new Patches();
  for (const [name, how] of Object.entries(TRANSLATIONS)) {
    patches.replace(binding, name, (original) => translated(name, how, original));
  }
  for (const [name, how] of Object.entries(SHORTCUTS)) {
    if (name in binding) patches.replace(binding, name, (original) => cutShort(how, original));
  }
  patchStreams(patches);
  const restoreFolders = patchFolders(patches);
  interceptedResources.add(CALLBACK_RESOURCE);
  syncBuiltinESMExports();
  return () => {
    interceptedResources.delete(CALLBACK_RESOURCE);
    restoreFolders();
    patches.restore();
    syncBuiltinESMExports();
  };
});

/** Gives the server the requests of the code under test that it claims. Returns the way to stop. */
export function interceptFs(server: FsServer): () => void {
  const leave = install();
  if (server.isMounted) servers.unshift(server);
  else servers.push(server);
  return () => {
    if (servers.includes(server)) servers.splice(servers.indexOf(server), 1);
    leave();
  };
}
