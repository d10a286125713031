/** For each built-in fake and each part of the rig, the instructions of a small program over it. */
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import { promisify } from 'node:util';
import threads from 'node:worker_threads';
import {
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
import { part, Pair } from '../backends/transfer/pair.ts';
import { start } from '../contract/threads/fixture.ts';
import { Bench, READ, READABLE } from '../contract/webgpu/bench.ts';

/** Sets a fake up, and gives the instructions that a program over it can have. */
export type Machine = (rig: Rig) => Promise<Record<string, () => unknown>>;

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

const child =
  (isForked: boolean): Machine =>
  async (rig) => {
    (await rig.use(processesBackend)).intercept();
    const echo = ['-e', `process.on('message', (it) => process.send(it))`];
    const it = isForked
      ? spawn(process.execPath, echo, { stdio: ['pipe', 'pipe', 'pipe', 'ipc'] })
      : spawn('engine');
    it.on('error', () => {});
    await rig.idle();
    const hear = (event: string) => () => noted((note) => it.on(event, note));
    return {
      kill: () => it.kill('SIGKILL'),
      hearExit: hear('exit'),
      hearClose: hear('close'),
      ...(isForked && {
        send: () => it.send(1),
        disconnect: () => it.disconnect(),
        hear: hear('message'),
        hearDisconnect: hear('disconnect'),
      }),
    };
  };

/** Each call on it emits an error. */
const unreachableChild: Machine = async (rig) => {
  const { intercept, fail } = await rig.use(processesBackend);
  intercept();
  const it = spawn(process.execPath, ['-e', ''], {
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  it.on('error', () => {}).disconnect();
  const other = spawn('engine').on('error', () => {});
  await rig.idle();
  return {
    send: () => it.send(1),
    disconnect: () => it.disconnect(),
    kill: () => (fail('kill', { fault: 'denied' }), other.kill()),
    hearError: () => noted((note) => [it, other].map((one) => one.on('error', () => note(1)))),
  };
};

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

export const clock: Machine = async (rig) => {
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

export const MACHINES = {
  transfer,
  'landed transfers': landed,
  'a chip': chip,
  'a starting child': chipChild('starting'),
  'an idle child': chipChild('idle'),
  'a busy child': chipChild('busy'),
  sessions,
  processes,
  'a spawned child': child(false),
  'a forked child': child(true),
  'an unreachable child': unreachableChild,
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
