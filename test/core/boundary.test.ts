/** However the user's code comes to be called by the binding, its calls go through the seam. */
import { EventEmitter, once } from 'node:events';
import { Readable } from 'node:stream';
import { createRig, defineBackend, type Rig } from 'stuntrig';
import { expect, test } from 'vitest';
import { failureOf, withRival } from '../explore/support.ts';
import { closeFailure } from '../support/failures.ts';

class Player extends EventEmitter {
  readonly target = new EventTarget();
  onframe: any = null;
  declare ondone: any;
  readonly #aborter = new AbortController();
  #hooks: any;
  reads = 0;

  constructor() {
    super();
    this.on('own', () => this.position());
  }
  get signal() {
    return this.#aborter.signal;
  }
  set hooks(hooks) {
    this.#hooks = hooks;
  }
  configure(hooks) {
    this.#hooks = hooks;
  }
  /** `use` stands for the binding's own code, which does something with its argument. */
  async play(given?, use?: string) {
    await Promise.resolve();
    const result = await USES[use ?? 'nothing']!(given, this);
    this.emit('frame');
    this.target.dispatchEvent(new Event('frame'));
    this.#aborter.abort();
    this.#hooks?.frame();
    this.onframe?.();
    this.ondone?.();
    this[['on', 'late'].join('')]?.();
    return result;
  }
  frames() {
    const stream = new Readable({ objectMode: true, read() {} });
    this.on('frame', () => stream.emit('close'));
    return stream;
  }
  position() {
    return ++this.reads;
  }
  stop() {}
}

const USES: Record<string, (given: any, player: Player) => unknown> = {
  nothing() {},
  nested: (given) => given.on[0].frame(),
  method: (given) => given.frame(),
  result: (given) => given().frame(),
  iterate: (given) => Readable.from(given).toArray(),
  emit: (given) => given.emit('frame'),
  get: (given) => given.get('frame')(),
  each: (given) => [...given.values()].map((frame) => frame()),
  same: (given) => [given],
  own: (_given, player) => player.emit('own'),
  around: (given, player) => given.around(() => player.position()),
};

class Library extends EventEmitter {
  open() {
    const player = new Player();
    player.on('frame', () => this.emit('frame'));
    return player;
  }
}

const backend = defineBackend<any>({
  name: 'media',
  handles: { player: {} },
  ops: {
    open: { opens: 'player', sync: true },
    play: { uses: 'this' },
    frames: { uses: 'this', sync: true },
    position: { uses: 'this', sync: true },
    stop: { closes: 'this', sync: true },
  } as any,
  fake: () => new Library(),
});

class Listener {
  readonly #bug: () => void;
  constructor(bug) {
    this.#bug = bug;
  }
  frame() {
    this.#bug();
  }
}

type Route = (player: any, bug: () => void, api: any) => unknown;
const ROUTES: Record<string, Route> = {
  'nested options': (player, frame) => player.play({ on: [{ frame }] }, 'nested'),
  'frozen options': (player, frame) =>
    player.play(Object.freeze({ on: Object.freeze([Object.freeze({ frame })]) }), 'nested'),
  'options after a long history': (player, frame) => {
    const messages = Array.from({ length: 3000 }, () => ({ role: 'user', text: 'hi' }));
    return player.play({ messages, words: Array(5000).fill('x'), on: [{ frame }] }, 'nested');
  },
  'a Map': (player, bug) => player.play(new Map([['frame', bug]]), 'get'),
  'a Set': (player, bug) => player.play(new Set([bug]), 'each'),
  "a function's member": (player, frame) =>
    player.play(
      Object.assign(() => {}, { frame }),
      'method',
    ),
  "an instance's method": (player, bug) => player.play(new Listener(bug), 'method'),
  'a frozen instance': (player, bug) => player.play(Object.freeze(new Listener(bug)), 'method'),
  "a callback's result": (player, frame) => player.play(() => ({ frame }), 'result'),
  'a continuation': (player, bug) =>
    player.play({ frame: () => Promise.resolve().then(bug) }, 'method'),
  'an async generator': (player, bug) =>
    player.play(
      (async function* () {
        yield 1;
        bug();
      })(),
      'iterate',
    ),
  "the user's emitter": (player, bug) => player.play(new EventEmitter().on('frame', bug), 'emit'),
  on: (player, bug) => player.on('frame', bug).play(),
  once: (player, bug) => player.once('frame', bug).play(),
  'on, of the binding': (player, bug, api) => (api.on('frame', bug), player.play()),
  'on, of a returned stream': (player, bug) => (player.frames().on('close', bug), player.play()),
  addEventListener: (player, bug) => (player.target.addEventListener('frame', bug), player.play()),
  handleEvent(player, handleEvent) {
    player.target.addEventListener('frame', { handleEvent });
    return player.play();
  },
  'a signal': (player, bug) => (player.signal.addEventListener('abort', bug), player.play()),
  'an empty field': (player, bug) => ((player.onframe = bug), player.play()),
  'a missing field, during the call': (player, bug) => [player.play(), (player.ondone = bug)][0],
  'a field with a computed name': (player, bug) => ((player.onlate = bug), player.play()),
  'a setter': (player, frame) => ((player.hooks = { frame }), player.play()),
  'an undeclared method': (player, frame) => (player.configure({ frame }), player.play()),
};

async function useStoppedPlayer(rig: Rig, route: Route) {
  const { api } = await rig.use(backend);
  const [playing, stopped] = [api.open(), api.open()];
  stopped.stop();
  await route(playing, () => expect(() => stopped.position()).toThrow('after it was freed'), api);
  playing.stop();
}

test.for(Object.entries(ROUTES))('a callback is checked: %s', async ([, route]) => {
  const rig = createRig();
  await useStoppedPlayer(rig, route);
  expect((await closeFailure(rig)).kinds).toEqual(['use-after-release']);
});

test('a callback is checked in a search', async () => {
  const { kinds } = await failureOf((rig) =>
    withRival(rig, () => useStoppedPlayer(rig, ROUTES.once!)),
  );
  expect(kinds).toEqual(['use-after-release']);
});

test("the binding's own listeners and continuations pass the seam by", async () => {
  await using rig = createRig();
  const { api, calls } = await rig.use(backend);
  const player = api.open();
  await player.play(undefined, 'own');
  await player.play({ around: async (work) => (await Promise.resolve(), work()) }, 'around');
  player.stop();
  expect([player.reads, calls('position')]).toEqual([2, []]);
});

test('listeners can be removed', async () => {
  await using rig = createRig();
  const player = (await rig.use(backend)).api.open();
  const before = player.listenerCount('frame');
  let heard = 0;
  const listener = () => heard++;
  player.on('frame', listener).off('frame', listener);
  player.once('frame', listener).removeListener('frame', listener);
  player.target.addEventListener('frame', listener);
  player.target.removeEventListener('frame', listener);
  await Promise.all([once(player, 'frame'), player.play()]);
  player.stop();
  expect([heard, player.listenerCount('frame')]).toEqual([0, before]);
});

test("the user's objects keep their identity, and end as they began", async () => {
  const rig = createRig();
  const { api, calls } = await rig.use(backend);
  const player = api.open();
  const frame = () => {};
  const options = { frame, listener: new Listener(frame) };
  const shape = () => [options, options.listener].map(Object.getOwnPropertyDescriptors);
  const before = shape();
  expect((await player.play(options, 'same'))[0]).toBe(options);
  await player.play(options);
  player.onframe = frame;
  expect([options.frame, player.onframe]).toEqual([frame, frame]);
  expect(calls('play')[1]!.args).toEqual([{ frame: '[Function]', listener: '[Listener]' }]);
  player.stop();
  await rig.close();
  expect(shape()).toEqual(before);
});
