/**
 * `dpor` trusts what a backend declares about each call and event. So on random small programs over
 * each built-in fake, it must reach exactly the results and findings that `exhaustive` does.
 */
import fs from 'node:fs';
import { promisify } from 'node:util';
import threads from 'node:worker_threads';
import fc from 'fast-check';
import {
  check,
  chipBackend,
  defineBackend,
  filesBackend,
  processesBackend,
  type Rig,
  sessionBackend,
  threadsBackend,
  transferBackend,
  webgpuBackend,
} from 'stuntrig';
import { expect, test } from 'vitest';
import { part, Pair } from '../backends/transfer/pair.ts';
import { start } from '../contract/threads/fixture.ts';
import { Bench, READ, READABLE } from '../contract/webgpu/bench.ts';
import { repeats } from '../support/tiers.ts';

const SEED = Number(process.env.STUNTRIG_SEED ?? 5);
const PROGRAMS = Number(process.env.STUNTRIG_TEST_PROGRAMS ?? repeats(6, 100));
const RUNS = 1500;

/** Sets a fake up, and gives the instructions that a program over it can have. */
type Machine = (rig: Rig) => Promise<Record<string, () => unknown>>;

const transfer: Machine = async (rig) => {
  const { api, ...controls } = await rig.use(transferBackend);
  const pair = new Pair(api, 4);
  const [a, b] = [pair.a.agent, pair.b.agent];
  const half = [part(pair.a.desc, 0, 2)];
  const other = api.createXferReq(a, 'read', half, [part(pair.b.desc, 0, 2)], 'b');
  const req = pair.posted('sent');
  return {
    status: () => pair.status(req),
    post: () => api.postXferReq(a, req),
    postOther: () => api.postXferReq(a, other),
    release: () => pair.release(req),
    notify: () => api.genNotif(a, 'b', 'hello'),
    notifs: () => pair.notifs(),
    invalidate: () => api.invalidateRemoteMD(a, 'b'),
    reload: () => pair.reload(),
    isLoaded: () => api.checkRemoteMD(a, 'b'),
    deregister: () => api.deregisterMem(b, [pair.b.desc]),
    restart: () => controls.restartAgent(b),
    hold: () => controls.holdTransfers(),
    resume: () => controls.resumeTransfers(),
    inFlight: () => controls.inFlight().length,
  };
};

/** Two transfers have landed unseen, and a notification waits. */
const landed: Machine = async (rig) => {
  const { api } = await rig.use(transferBackend);
  const pair = new Pair(api, 4);
  const reqs = [];
  for (const at of [0, 1]) {
    const [local, remote] = [part(pair.a.desc, at, 1), part(pair.b.desc, at, 1)];
    reqs.push(api.createXferReq(pair.a.agent, 'write', [local], [remote], 'b', { notif: `${at}` }));
    api.postXferReq(pair.a.agent, reqs[at]!);
    await rig.idle();
  }
  api.genNotif(pair.a.agent, 'b', 'early');
  await rig.idle();
  const [first, second] = reqs;
  return {
    first: () => pair.status(first!),
    second: () => pair.status(second!),
    notifs: () => pair.notifs(),
    drain: () => rig.idle().then(() => pair.notifs()),
  };
};

const KERNEL = { name: 'nothing', bytesPerItem: [], reference() {} };

const chip: Machine = async (rig) => {
  const { api, ...controls } = await rig.use(chipBackend);
  const worker = api.createChip();
  await api.init(worker, 0);
  await api.register(worker, 0, KERNEL);
  const buffer = await api.malloc(worker, 4);
  const run = await api.launch(worker, 0, { items: 1 });
  return {
    poll: () => api.poll(worker, run),
    wait: () => api.wait(worker, run),
    run: () => api.run(worker, 0, { items: 1 }),
    write: () => api.copyTo(worker, buffer, Uint8Array.of(1)),
    read: () => api.copyFrom(worker, buffer),
    free: () => api.free(worker, buffer),
    inUse: () => api.memoryInUse(worker),
    reset: () => api.reset(worker),
    finalize: () => api.finalize(worker),
    poison: () => controls.poisonDevice(0),
    freeBytes: () => controls.deviceInfo(0).freeBytes,
  };
};

const chipChild =
  (phase: 'starting' | 'idle' | 'busy'): Machine =>
  async (rig) => {
    const { api, ...controls } = await rig.use(chipBackend);
    const child = await api.spawnChild(0, { stickyShutdown: phase === 'starting' });
    if (phase !== 'starting') await rig.idle().then(() => api.waitReady(child));
    if (phase === 'busy') {
      const hold = controls.holdChild(child, 'storeResult');
      await api.storeCommand(child, { op: 'free', buffer: 99 });
      await api.storeState(child, 'CONTROL_REQUEST');
      await hold.reached;
      hold.resume();
    }
    return {
      state: () => api.loadState(child),
      idle: () => api.storeState(child, 'IDLE'),
      shutDown: () => api.storeState(child, 'SHUTDOWN'),
      stick: () => api.storeShutdown(child),
      isStuck: () => api.loadShutdown(child),
      command: () => api.storeCommand(child, { op: 'memoryInUse' }),
      error: async () => (await api.loadError(child))?.message,
      clear: () => api.clearError(child),
      result: () => api.loadResult(child),
      exit: () => api.pollExit(child),
      kill: () => api.kill(child),
      release: () => api.releaseChild(child),
      orphan: () => controls.orphanChild(child),
      inspect: () => controls.inspectChild(child),
      ...(phase === 'starting' && { ready: () => api.waitReady(child) }),
      ...(phase === 'idle' && { request: () => api.request(child, { op: 'free', buffer: 99 }) }),
    };
  };

const sessions: Machine = async (rig) => {
  const { api, ...controls } = await rig.use(sessionBackend);
  const runtime = await api.start({ agentName: 'a', runtimeId: 'first' });
  return {
    ask: () => api.invoke(runtime, { input: 'ask' }),
    tell: () => api.invoke(runtime, { input: 'tell' }),
    stop: () => api.stop(runtime),
    start: async () => (await api.start({ agentName: 'b' })).id,
    script: () => controls.script('scripted'),
    crash: () => controls.crashHost(runtime),
    hosts: () => controls.runningHosts(),
  };
};

const processes: Machine = async (rig) => {
  const { api, ...controls } = await rig.use(processesBackend);
  const child = api.spawn(['child']);
  const decoy = controls.start(['decoy']);
  const pidfd = api.pidfdOpen(decoy.pid);
  return {
    killChild: () => api.kill(child, 'SIGKILL'),
    tryWait: () => api.tryWait(child),
    probe: () => api.kill(child, 0),
    stat: () => api.stat(child).state,
    list: () => api.list(),
    spawn: () => api.spawn(['other']),
    killDecoy: () => api.kill(decoy.pid),
    cmdline: () => api.cmdline(decoy.pid),
    signal: () => api.pidfdSendSignal(pidfd),
    poll: () => api.pidfdPoll(pidfd),
    close: () => api.pidfdClose(pidfd),
    recycle: () => controls.recycle(decoy).pid,
    wrap: () => controls.wrapPids(),
    signals: () => controls.signals().length,
  };
};

/** For what may never happen. A wait for it would be a deadlock, which takes real time to judge. */
function noted(listen: (note: (value: unknown) => void) => unknown): unknown[] {
  const notes: unknown[] = [];
  listen((value) => notes.push(value));
  return notes;
}

const files: Machine = async (rig) => {
  const { intercept, scratch } = await rig.use(filesBackend);
  intercept();
  const [path, other] = [scratch('a'), scratch('b')];
  fs.writeFileSync(path, 'old');
  const fd = fs.openSync(path, 'r+');
  return {
    read: async () => (await promisify(fs.read)(fd, Buffer.alloc(2), 0, 2, null)).buffer.toString(),
    write: async () => (await promisify(fs.write)(fd, 'N')).bytesWritten,
    size: async () => (await promisify(fs.fstat)(fd)).size,
    sizeNow: () => fs.fstatSync(fd).size,
    truncate: () => promisify(fs.ftruncate)(fd, 1),
    close: () => promisify(fs.close)(fd),
    open: () => fs.promises.open(other).then(() => 'opened'),
    create: () => fs.promises.open(other, 'wx').then(() => 'created'),
    rename: () => fs.promises.rename(path, other),
    unlink: () => fs.promises.unlink(path),
    list: () => fs.promises.readdir(scratch()),
    exists: () => fs.existsSync(path),
    content: () => fs.readFileSync(path, 'utf8'),
  };
};

const worker: Machine = async (rig) => {
  const { intercept, running, exitOf } = await rig.use(threadsBackend);
  intercept();
  const it = start(`parentPort.on('message', (it) => (it ? post(it) : process.exit(3)))`);
  it.on('error', () => {});
  await rig.idle();
  return {
    post: () => it.postMessage('hello'),
    quit: () => it.postMessage(0),
    terminate: () => it.terminate(),
    threadId: () => it.threadId,
    running: () => running().length,
    exit: () => noted((note) => exitOf(it).then(note)),
    hear: () => noted((note) => it.once('message', note)),
    hearExit: () => noted((note) => it.once('exit', note)),
  };
};

const ports: Machine = async (rig) => {
  (await rig.use(threadsBackend)).intercept();
  const { port1, port2 } = new threads.MessageChannel();
  return {
    post: () => port1.postMessage('one'),
    postOther: () => port1.postMessage('two'),
    take: () => threads.receiveMessageOnPort(port2),
    hear: () => noted((note) => port2.once('message', note)),
    hearClose: () => noted((note) => port2.once('close', () => note('closed'))),
    close: () => port1.close(),
    unref: () => port2.unref(),
    hasRef: () => port2.hasRef(),
  };
};

const webgpu: Machine = async (rig) => {
  const { api, ...controls } = await rig.use(webgpuBackend);
  const { device, queue, buffer } = await Bench.open(api, () => {});
  const it = buffer(READABLE, 4);
  return {
    map: () => it.mapAsync(READ),
    unmap: () => it.unmap(),
    state: () => it.mapState,
    range: () => [...new Uint8Array(it.getMappedRange())],
    write: () => queue.writeBuffer(it, 0, Uint32Array.of(7)),
    done: () => queue.onSubmittedWorkDone(),
    destroy: () => it.destroy(),
    push: () => device.pushErrorScope('validation'),
    pop: async () => (await device.popErrorScope())?.message,
    slip: () => void buffer(0),
    hear: () => noted((note) => device.addEventListener('uncapturederror', () => note('error'))),
    lost: () => noted((note) => device.lost.then((info) => note(info.reason))),
    lose: () => controls.loseDevice(device),
    destroyDevice: () => device.destroy(),
    inUse: () => controls.memoryInUse(),
  };
};

const plain = defineBackend({ name: 'plain', ops: { ping: { faults: { failed: {} } }, pong: {} } });

/** Stubs have no state, so here only the seam's own can order two calls. */
const levers: Machine = async (rig) => {
  const { api, fail, mayFail, hold, calls } = (await rig.use(plain)) as any;
  return {
    ping: () => api.ping(),
    pong: () => api.pong(),
    fail: () => fail('ping'),
    spare: () => mayFail(),
    allow: () => mayFail('pong'),
    hold: () => void hold('ping'),
    safely: () => rig.withoutFaults(() => api.ping()),
    calls: () => calls().map((it) => it.op),
    callsAtTheEnd: () => noted((note) => rig.onClose(() => note(calls().map((it) => it.op)))),
    status: () => calls('ping').map((it) => it.status),
  };
};

const held =
  (when: 'before' | 'after'): Machine =>
  async (rig) => {
    const { api, hold } = (await rig.use(plain)) as any;
    const gate = hold('ping', { when });
    const word = rig.word('x');
    return {
      ping: () =>
        noted((note) =>
          api
            .ping()
            .then(word.load)
            .then(note, () => note('failed')),
        ),
      resume: () => gate.resume(),
      reached: () => noted((note) => gate.reached.then((it) => note(it.status))),
      release: () => void gate.reached.then(gate.resume),
      add: () => word.add(1),
    };
  };

const owning = defineBackend({
  name: 'owning',
  handles: {
    pool: {},
    view: {},
    slot: {},
    socket: { events: { ready: { always: true }, error: {}, close: { ends: true } } },
  },
  ops: {
    pool: { opens: 'pool' },
    use: { uses: 0 },
    queue: { uses: 0, inOrder: true },
    callBack: { uses: 0, callback: true },
    view: { opens: 'view', dependsOn: (call) => [call.args[0]] },
    free: { closes: 0 },
    cancel: { closes: 0, cancels: true },
    drain: { closes: 0, drains: true },
    slot: { opens: 'slot', fake: () => 7 },
    peek: { uses: { slot: 0 } },
    give: { closes: { slot: 0 } },
    socket: { opens: 'socket' },
  },
} as any);

const handles: Machine = async (rig) => {
  const { api } = (await rig.use(owning)) as any;
  const pool = await api.pool();
  return {
    use: () => api.use(pool),
    queue: () => api.queue(pool),
    callBack: () => new Promise((resolve) => api.callBack(pool, (error) => resolve(error?.name))),
    view: () => api.view(pool).then(() => 'opened'),
    free: () => api.free(pool),
    cancel: () => api.cancel(pool),
    drain: () => api.drain(pool),
  };
};

const numbers =
  (opens: number): Machine =>
  async (rig) => {
    const { api } = (await rig.use(owning)) as any;
    if (opens > 0) await api.slot();
    return { open: () => api.slot(), peek: () => api.peek(7), give: () => api.give(7) };
  };

const events: Machine = async (rig) => {
  const { api, emit } = (await rig.use(owning)) as any;
  const socket = await api.socket();
  const hear = (name: string) => () => noted((note) => socket.once(name, note));
  return {
    use: () => api.use(socket),
    free: () => api.free(socket),
    ready: hear('ready'),
    closed: hear('close'),
    close: () => emit(socket, 'close'),
    safely: () => rig.withoutFaults(() => api.use(socket)),
  };
};

const theRig: Machine = async (rig) => {
  const target = {};
  const weak = new WeakRef(target);
  const word = rig.word('x');
  const registry = new FinalizationRegistry(() => void word.add(1));
  await rig.load("data:text/javascript,import 'word'", { replace: { word } });
  const reader = "data:text/javascript,import it from 'word'; export const seen = await it.load()";
  return {
    random: () => Math.random(),
    uuid: () => crypto.randomUUID(),
    drop: () => rig.drop(target),
    deref: () => weak.deref() === target,
    register: () => registry.register(target, 0, word),
    unregister: () => registry.unregister(word),
    finalized: () => rig.idle().then(() => word.load()),
    add: () => word.add(1),
    load: async () => (await rig.load(reader)).seen,
  };
};

const clock: Machine = async (rig) => {
  const { api } = (await rig.use(plain)) as any;
  const startMs = Date.now();
  const timer = rig.choose('has a timer', [false, true]) ? setTimeout(() => {}, 50) : undefined;
  return {
    now: () => Date.now() - startMs,
    time: () => api.pong().then(() => Date.now() - startMs),
    set: () => void setTimeout(() => {}, 20),
    clear: () => clearTimeout(timer),
  };
};

const MACHINES = {
  transfer,
  'landed transfers': landed,
  'a chip': chip,
  'a starting child': chipChild('starting'),
  'an idle child': chipChild('idle'),
  'a busy child': chipChild('busy'),
  sessions,
  processes,
  files,
  'a worker': worker,
  ports,
  webgpu,
  'faults and holds': levers,
  'a hold before a call': held('before'),
  'a hold after a call': held('after'),
  handles,
  'a free number': numbers(0),
  'a number in use': numbers(1),
  "a handle's events": events,
  'the rig': theRig,
  'the clock': clock,
};

/** Each instruction is a step of its own, by way of a call that touches nothing. */
const pauses = defineBackend({ name: 'pauses', ops: { pause: {} } });

/** A search stops at a finding, so they are taken out of the ledger and made part of the outcome. */
function divertFindings(rig: Rig): string[] {
  const findings: string[] = [];
  (rig as any).state.ledger.record = (kind: string) => {
    if (kind !== 'leak') findings.push(kind);
  };
  return findings;
}

async function outcomesOf(
  machine: Machine,
  program: string[][],
  strategy: 'dpor' | 'exhaustive',
  faults: number,
) {
  const outcomes = new Set<string>();
  const scenario = async (rig: Rig) => {
    const findings = divertFindings(rig);
    const { api } = (await rig.use(pauses)) as any;
    const instructions = await rig.withoutFaults(() => machine(rig));
    const seen = program.map((): unknown[] => []);
    const run = async (names: string[], results: unknown[]) => {
      for (const [index, name] of names.entries()) {
        if (index > 0) await api.pause();
        try {
          results.push(await instructions[name]!());
        } catch (error) {
          results.push((error as any).code ?? (error as Error).name);
        }
      }
    };
    rig.onClose(() => outcomes.add(JSON.stringify([seen, [...new Set(findings)].toSorted()])));
    await rig.concurrently(
      Object.fromEntries(program.map((it, at) => [`actor${at}`, () => run(it, seen[at]!)])),
    );
  };
  // Only when timers race can a call take time.
  const timers = machine === clock ? ({ overtakes: 0 } as const) : ({ timers: 'last' } as const);
  const options = { strict: machine !== clock, sameTick: false, faults, ...timers };
  const { exhausted } = await check(scenario, { ...options, strategy, runs: RUNS });
  return { exhausted, outcomes: [...outcomes].toSorted() };
}

async function compare(machine: Machine, program: string[][], faults = 0): Promise<boolean> {
  const all = await outcomesOf(machine, program, 'exhaustive', faults);
  if (!all.exhausted) return false;
  expect(all.outcomes).not.toEqual([]);
  expect(await outcomesOf(machine, program, 'dpor', faults)).toEqual(all);
  return true;
}

async function namesOf(machine: Machine): Promise<string[]> {
  let names: string[] = [];
  await check(async (rig) => void (names = Object.keys(await machine(rig))), {
    runs: 1,
    faults: 0,
  });
  return names;
}

test.for(Object.entries(MACHINES))(
  'random programs on %s',
  { timeout: 600_000 },
  async ([, machine]) => {
    const instruction = fc.constantFrom(...(await namesOf(machine)));
    const programs = fc
      .array(fc.array(instruction, { minLength: 1, maxLength: 2 }), { minLength: 2, maxLength: 3 })
      .filter((actors) => actors.flat().length <= 3);
    const property = fc.asyncProperty(programs, fc.nat(1), async (it, faults) =>
      fc.pre(await compare(machine, it, faults)),
    );
    await fc.assert(property, { seed: SEED, numRuns: PROGRAMS });
  },
);

test.for<[string, keyof typeof MACHINES, string, number?]>([
  ['a read takes the notifications away', 'landed transfers', 'notifs | notifs'],
  ['a status sends a notification', 'landed transfers', 'first | second drain'],
  ['waits for quiet end in the order that they began', 'landed transfers', 'drain | drain'],
  ['a control reads what an event changes', 'transfer', 'inFlight | isLoaded'],
  ['an event ends a call, and so its use of a handle', 'a chip', 'run | finalize'],
  ['an event ends a call, which then reads the error', 'an idle child', 'request | clear'],
  ['either of two listeners could have started the port', 'ports', 'post hear | hear'],
  ['a fault is armed for later calls', 'faults and holds', 'ping | fail'],
  ['a fault is allowed for later calls', 'faults and holds', 'pong | allow', 1],
  ['a hold is set for later calls', 'faults and holds', 'ping | hold'],
  ['the records have the calls so far', 'faults and holds', 'ping | status'],
  ['the records are in the order of the calls', 'faults and holds', 'ping | pong | callsAtTheEnd'],
  [
    'a hold is looked at before or after its call',
    'a hold before a call',
    'reached | ping | release',
  ],
  ['a new handle needs one that is being freed', 'handles', 'view | free'],
  ['a release cancels the calls that have not had their turn', 'handles', 'use | use | cancel'],
  ['a number is passed before it is handed out', 'a free number', 'open | peek'],
  ['a number is handed out again', 'a number in use', 'peek | give | open'],
  ["a listener misses a handle's event", "a handle's events", 'use | ready'],
  ['a step comes before an event that another withdraws', "a handle's events", 'free | ready'],
  ['a released handle cannot be made to emit', "a handle's events", 'ready | free | close'],
  ["a listener misses a port's event", 'ports', 'hearClose | close'],
  ["a listener misses a device's error", 'webgpu', 'hear | slip'],
  ['a port is found empty', 'ports', 'take | post'],
  ['a listener references its port', 'ports', 'hear | hasRef'],
  ['random numbers come in one sequence', 'the rig', 'random | random'],
  ['a drop clears a weak reference', 'the rig', 'drop | deref'],
  ['only what is registered can be unregistered', 'the rig', 'register | unregister'],
  ['the first to load a module evaluates it', 'the rig', 'add load | load'],
  ['a timer limits how long a call takes', 'the clock', 'clear | time | clear'],
])('%s', async ([, name, actors, faults]) => {
  const program = actors.split(' | ').map((actor) => actor.split(' '));
  expect(await compare(MACHINES[name], program, faults)).toBe(true);
});

test('calls stay independent in a search that only counts them', async () => {
  const scenario = async (rig: Rig) => {
    const { api, calls } = rig.resource('conn');
    const work = async () => api.destroy(await api.create());
    await rig.concurrently({ a: work, b: work, c: work, d: work });
    expect(calls('destroy')).toHaveLength(4);
  };
  const result = await check(scenario, { strategy: 'dpor', faults: 0 });
  expect(result).toMatchObject({ exhausted: true, runs: 1 });
});
