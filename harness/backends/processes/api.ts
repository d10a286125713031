/** What code under test sees of a process table, and the levers that a test has on it. */

/** A name such as `SIGTERM`, or Linux's number. 0 only asks whether the process may be signalled. */
export type Signal = NodeJS.Signals | number;

declare const KIND: unique symbol;
export type Pidfd = number & { readonly [KIND]: 'pidfd' };
export type ProcFile = number & { readonly [KIND]: 'file' };
export type ProcFileName = 'cmdline' | 'comm' | 'stat' | 'status';

/** The fields of `/proc/PID/stat` that tell who a process is. */
export interface ProcessStat {
  readonly pid: number;
  /** At most 15 bytes. */
  readonly comm: string;
  /** `R`, `S`, `D`, `T` or `Z`. With more than one thread, `Z` only means that the main one left. */
  readonly state: string;
  readonly ppid: number;
  readonly pgid: number;
  readonly sid: number;
  readonly threads: number;
  /** In ticks of 10 ms, so two processes can share it. */
  readonly startTicks: number;
}

export interface ExitStatus {
  readonly code: number | null;
  readonly signal: string | null;
}

/** Looking at processes, and signalling them through pidfds. A failed call throws a `ProcessError`. */
export interface ProcessTable {
  readonly getpid: () => number;
  readonly list: () => number[];
  /** Empty for a thread that has exited. The default thread is the main one. */
  readonly cmdline: (pid: number, thread?: number) => string[];
  readonly stat: (pid: number) => ProcessStat;
  readonly threads: (pid: number) => number[];
  readonly pidfdOpen: (pid: number) => Pidfd;
  readonly pidfdSendSignal: (pidfd: Pidfd, signal?: Signal) => void;
  /** Whether every thread of the process has exited. */
  readonly pidfdPoll: (pidfd: Pidfd) => boolean;
  readonly pidfdClose: (pidfd: Pidfd) => void;
}

export interface ProcessesApi extends ProcessTable {
  /** As kill(2): `-pid` is a group, 0 the caller's, and -1 everybody. The default is `SIGTERM`. */
  readonly kill: (pid: number, signal?: Signal) => void;
  readonly exe: (pid: number) => string;
  readonly uid: (pid: number) => number;
  /** The file goes on naming the process, whoever gets its number. */
  readonly procOpen: (pid: number, name: ProcFileName) => ProcFile;
  /** All of the file's text as it is now. */
  readonly procRead: (file: ProcFile) => string;
  readonly procClose: (file: ProcFile) => void;
  /** Starts a child of the caller's, with `detached` in a session of its own. Returns its pid. */
  readonly spawn: (argv: readonly string[], options?: { readonly detached?: boolean }) => number;
  /** Resolves when that child has exited. With `reap: false` it is left a zombie. */
  readonly wait: (pid: number, options?: { readonly reap?: boolean }) => Promise<ExitStatus>;
  /** Reaps that child if it has exited. */
  readonly tryWait: (pid: number) => ExitStatus | undefined;
}

/** How a decoy behaves. By default it sleeps, dies of TERM, and is reaped at once. */
export interface DecoyTraits {
  /** Its name in reports. Default: the last part of `argv[0]`. */
  readonly name?: string;
  readonly ignoresTerm?: boolean;
  /** It catches TERM, and exits with 0 this much later. */
  readonly exitDelayMs?: number;
  /** In uninterruptible sleep, as inside a hung driver: not even KILL ends it. Fake only. */
  readonly unkillable?: boolean;
  /** It has exited already, and its parent does not reap it. */
  readonly zombie?: boolean;
  /** It runs, but its parent will not reap it. */
  readonly staysZombie?: boolean;
  readonly stopped?: boolean;
  readonly otherUser?: boolean;
  readonly mainThreadGone?: boolean;
  /** Default: it is in its parent's group and session. */
  readonly leads?: 'group' | 'session';
  /** It adopts the orphans below it. */
  readonly subreaper?: boolean;
  /** It has output of its own, as a daemon has, and so does not keep its parent's pipes open. */
  readonly redirectsOutput?: boolean;
  /** What `holders` lists for it until its last thread exits. */
  readonly deviceMemory?: { readonly device?: number; readonly usedBytes: number };
  readonly children?: readonly DecoySpec[];
}

export interface DecoySpec extends DecoyTraits {
  /** The last part of the first is also its `comm`. */
  readonly argv: readonly string[];
  /** Default: init. */
  readonly parent?: Decoy;
}

/** How a child behaves that the code under test spawns. */
export interface SpawnTraits extends DecoyTraits {
  /** It exits at once with this code, as `ps` would. By default it runs until it is ended. */
  readonly exitCode?: number;
  /** What it prints, for `child_process`. */
  readonly stdout?: string;
}

/** One process, for good: it stays this one when its pid is reissued. */
export interface Decoy {
  readonly name: string;
  readonly pid: number;
  readonly argv: readonly string[];
  /** A bystander is `unstarted` until it has been given its pid. */
  readonly state: 'unstarted' | 'running' | 'stopped' | 'zombie' | 'gone';
  /** The signals that it has received, in order. A stopped process receives them when continued. */
  readonly signals: readonly string[];
  readonly exit: ExitStatus | undefined;
  readonly children: readonly Decoy[];
}

/** What a strict search lets a process do that the test has not asked for. */
export type Variation =
  'ignoresTerm' | 'slowAfterTerm' | 'slowAfterKill' | 'forks' | 'keepsPipes' | 'nearMiss';

export type HitClass = 'last-instant' | 'stale';

export interface ReceivedSignal {
  readonly decoy: Decoy;
  readonly signal: string;
  /** Set if the receiver is a bystander. */
  readonly hit: HitClass | null;
}

export interface DeviceHolder {
  readonly pid: number;
  readonly device: number;
  readonly usedBytes: number | undefined;
}

export interface RecycleOptions {
  /** Who gets the pid. Default: `/usr/bin/bystander`, leading a session of its own. */
  readonly bystander?: Partial<DecoySpec>;
  /** It gets the old process's start time as well. Fake only. */
  readonly sameStartTime?: boolean;
  /** Not now, but on entry to a call of this operation. The test fails if none comes. */
  readonly at?: keyof ProcessesApi;
  /** Which of those calls, as for `fail`. */
  readonly nth?: number;
  where?(...args: unknown[]): boolean;
}

export interface ProcessesControls {
  /** The process that the code under test runs in. It receives signals, and survives them. */
  readonly caller: Decoy;
  /** The caller's parent, which leads its group and session. */
  readonly runner: Decoy;
  readonly start: (decoy: DecoySpec | readonly string[]) => Decoy;
  /** Says how the children behave that the code under test spawns from now on. */
  readonly onSpawn: (traits: (argv: readonly string[]) => SpawnTraits | undefined) => void;
  /** The last process to have had that pid. */
  readonly find: (pid: number) => Decoy | undefined;
  /** Ends a decoy now. One that is stopped cannot run, so its status says KILL. */
  readonly exit: (decoy: Decoy, code?: number) => void;
  /** Has its parent reap a zombie. */
  readonly reap: (decoy: Decoy) => void;
  /** Gives a running process another command line. Its pid and start time stay. */
  readonly exec: (decoy: Decoy, argv: readonly string[]) => void;
  /** The decoy exits and is reaped, and a bystander gets its pid. Returns the bystander. */
  readonly recycle: (decoy: Decoy, options?: RecycleOptions) => Decoy;
  /** Says whose pid the `recycled` fault reissues, and to whom. Default: the one that a call names. */
  readonly mayRecycle: (options: { target?: Decoy; bystander?: Partial<DecoySpec> }) => void;
  /** Limits a strict search to these variations. With none, processes do as their traits say. */
  readonly mayVary: (...variations: Variation[]) => void;
  /** Makes the counter of pids wrap, so that the next process gets the lowest that is free. */
  readonly wrapPids: () => void;
  /** A hit that no `kill(pid)` could have avoided no longer fails the test. A stale one still does. */
  readonly acceptLastInstant: () => void;
  /** Every signal that was received, in order. */
  readonly signals: () => ReceivedSignal[];
  readonly holders: () => DeviceHolder[];
  /** Stands behind `process.kill`, `/proc` and `child_process` until the rig closes. */
  readonly intercept: () => void;
}
