// Linux's own numbers. A call that fails returns its errno, negated.
export const EPERM = -1;
export const ENOENT = -2;
export const ESRCH = -3;
export const EBADF = -9;
export const ECHILD = -10;
export const EAGAIN = -11;
export const EEXIST = -17;
export const EINVAL = -22;

export const SIGHUP = 1;
export const SIGKILL = 9;
export const SIGTERM = 15;
export const SIGCHLD = 17;
export const SIGCONT = 18;
export const SIGSTOP = 19;
export const SIGTTOU = 22;
export const SIGURG = 23;
export const SIGWINCH = 28;
export const LAST_SIGNAL = 64;

export const INIT_PID = 1;
/** Allocation wraps to this number, and stays below `PID_MAX`. */
export const FIRST_PID = 300;
export const PID_MAX = 32768;

// A process's traits, as bits. harness/backends/processes/engine.ts says what each means.
export const SURVIVES_TERM = 1;
export const UNREAPED = 2;
export const FOREIGN = 4;
export const MAIN_THREAD_GONE = 8;
export const LEADS_GROUP = 16;
export const LEADS_SESSION = 32;
export const SUBREAPER = 64;
export const STUCK = 128;
export const CALLER = 256;

// Its phases.
export const RUNNING = 0;
export const STOPPED = 1;
export const ZOMBIE = 2;
export const GONE = 3;

/** The kind of handle that `open` makes. It stands for a pidfd or a file in /proc. */
export const REFERENCE = 1;
