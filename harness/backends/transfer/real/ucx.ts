/**
 * How NIXL and UCX are configured. Child processes inherit the environment, so the kit's defaults
 * are either parameters of a backend, or variables that exist only while the libraries load.
 */

/** One without a value is unset. */
type Variables = Readonly<Record<string, string | undefined>>;

/** The libraries read these once, as they load, and have no other way to be told. */
const LOAD_DEFAULTS = {
  // With UCX's signal handlers, a WebAssembly trap would kill Node, and SIGHUP would not.
  UCX_HANDLE_ERRORS: 'none',
  UCX_DEBUG_SIGNO: '0',
  // UCX patches libc's memory calls as it starts, while Node's threads are using them. That
  // corrupted the heap in about one process of twenty. Only its registration caches need the hooks.
  UCX_MEM_EVENTS: 'no',
  UCX_MEM_MMAP_HOOK_MODE: 'none',
  UCX_MEMTYPE_CACHE: 'n',
  // Tests provoke errors on purpose.
  UCX_LOG_LEVEL: 'fatal',
  NIXL_LOG_LEVEL: 'FATAL',
};

/**
 * Leaves UCX loopback TCP and its copies to and from a GPU. The devices are limited, rather than the
 * transports, because NIXL splits this text at commas and rejects `tcp` alone beside an NVIDIA card.
 * NIXL skips an entry whose variable is set.
 */
const LOOPBACK_ONLY = 'NET_DEVICES=lo,SHM_DEVICES=,SELF_DEVICES=';

/** The variables that replace a default of the kit's. */
const TIDIED = new Set(['UCX_TLS', 'UCX_NET_DEVICES', ...Object.keys(LOAD_DEFAULTS)]);

/** TCP, and the transports that only copy between a GPU and its own host. */
const TCP_OR_COPY = /^(tcp|\w+_copy)$/;

/** What the native engine takes. */
export interface UcxConfig {
  readonly loadVariables: Variables;
  /** The user's own. A worker thread has a copy of the environment, which UCX would not see. */
  readonly backendVariables: Variables;
  /** The UCX backend's parameter `engine_config`. */
  readonly engineConfig: string;
  /** The user's variables as `NAME=value`. */
  readonly userSettings: readonly string[];
  /** Those that may lead UCX to another transport than TCP. Empty if it is sure to use TCP. */
  readonly beyondTcp: readonly string[];
}

/** UCX takes spaces as part of a name, and a blank list as "none" where a person means "unset". */
function tidy(text: string | undefined): string | undefined {
  return text?.replaceAll(/\s*,\s*/g, ',').trim() || undefined;
}

export function configureUcx(environment: Variables = process.env): UcxConfig {
  const own = Object.entries(environment)
    .filter(([name]) => /^(UCX|NIXL)_/.test(name))
    .map(([name, text]) => [name, TIDIED.has(name) ? tidy(text) : text] as const);
  const given = new Map(own.filter(([, value]) => value !== undefined));
  const show = (name: string): string => `${name}=${given.get(name)}`;

  const transports = given.get('UCX_TLS')?.split(',');
  const tcpAlone = transports?.every((it) => TCP_OR_COPY.test(it)) ?? true;
  const devices = ['UCX_NET_DEVICES', 'UCX_SHM_DEVICES', 'UCX_SELF_DEVICES'].filter(
    (name) => given.get(name) && given.get(name) !== 'lo',
  );
  const backendVariables = Object.fromEntries(own);
  return {
    loadVariables: { ...backendVariables, ...LOAD_DEFAULTS, ...Object.fromEntries(given) },
    backendVariables,
    engineConfig: tcpAlone ? LOOPBACK_ONLY : '',
    userSettings: [...given.keys()].filter((name) => name.startsWith('UCX_')).map(show),
    beyondTcp: (transports === undefined ? devices : tcpAlone ? [] : ['UCX_TLS']).map(show),
  };
}
