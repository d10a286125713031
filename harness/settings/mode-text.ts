/** How the value of `STUNTRIG_MODE` is spelled. */
import { oneOf, type Parser, slipFor } from '../support/spelling.ts';

export type Mode = 'fake' | 'hardware';

export interface Modes {
  /** The mode of every backend that has none of its own. For one backend, ask `modeOf`. */
  readonly mode: Mode;
  /** By backend name, in lower case. */
  readonly backendModes: ReadonlyMap<string, Mode> | undefined;
}

/** The built-in backends, each with what people call it instead of its name. */
export const OTHER_NAMES: Readonly<Record<string, readonly string[]>> = {
  transfer: ['nixl', 'ucx', 'rdma', 'xfer'],
  chips: ['cuda', 'opencl', 'gpu', 'gpus', 'npu', 'device', 'devices', 'driver'],
  processes: ['proc', 'procs', 'pid', 'pids', 'sandbox'],
  sessions: ['fabric', 'nemo'],
  files: ['fs', 'disk'],
  threads: ['worker', 'workers'],
  webgpu: ['dawn', 'wgpu', 'swiftshader'],
};
export const BUILT_IN_BACKENDS: readonly string[] = Object.keys(OTHER_NAMES);

/** A backend's name may hold a space or a colon, so those end an entry only after its mode. */
const SEPARATOR = /[,;\r\n]|(?<=(?:^|[=,;\s])(?:fake|hardware))[\s:|&+/]+/;
/** What is left of quotes, lists, wildcards and unexpanded variables, and what cannot be seen. */
const NOT_A_NAME = /[="'`“”‘’[\]{}*$%\\|&\p{C}]|^[^\p{L}\p{N}@_]|^(?:fake|hardware)$/u;
const DEFAULT_NAMES = ['', 'default', '*'];

const asMode = oneOf('fake', 'hardware');

export const asModes: Parser<Modes> = (text, refuse) => {
  const malformed = (): never =>
    refuse('"fake" or "hardware", with any exceptions by backend as in fake,chips=hardware');
  const modes = new Map<string, Mode>();
  for (const entry of text.toLowerCase().split(SEPARATOR)) {
    if (entry.trim() === '') continue;
    const equals = entry.lastIndexOf('=');
    const name = entry.slice(0, Math.max(equals, 0)).trim();
    if (equals >= 0 && name === '') malformed();
    const backend = DEFAULT_NAMES.includes(name) ? '' : name;
    if (NOT_A_NAME.test(backend)) malformed();
    const mode = asMode(entry.slice(equals + 1).trim(), malformed);
    if (modes.has(backend)) refuse(`one mode for ${backend || 'the default'}`);
    modes.set(backend, mode);
  }
  if (modes.size === 0) malformed();
  for (const backend of modes.keys()) {
    const meant = slipFor(backend, BUILT_IN_BACKENDS);
    if (meant !== undefined && !modes.has(meant)) refuse(slipAdvice(backend, meant));
  }
  const mode = modes.get('') ?? 'fake';
  modes.delete('');
  return { mode, backendModes: modes.size > 0 ? modes : undefined };
};

export function slipAdvice(written: string, meant: string): string {
  return `spelled ${meant}=…; if ${written} is another backend, give ${meant} a mode too`;
}
