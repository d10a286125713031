import { describe, expect, test } from 'vitest';
import {
  modeOf,
  readSettings,
  unknownVariables,
  usesHardware,
  variablesFor,
} from '../../harness/core/settings.ts';

test.for([
  ['STUNTRIG_DEVICES', '0,2-4,7', { devices: [0, 2, 3, 4, 7] }],
  ['STUNTRIG_DEVICES', ' "7, 2 - 3 ,2," ', { devices: [2, 3, 7] }],
  ['STUNTRIG_DEVICES', '1 0', { devices: [0, 1] }],
  ['STUNTRIG_DRIVER', ' OpenCL\r', { driver: 'opencl' }],
  ['STUNTRIG_DRIVER', '/opt/My Vendor/libX.so', { driver: '/opt/My Vendor/libX.so' }],
  ['STUNTRIG_SESSION_HOST', '"/my python" "a.py"', { sessionHost: '"/my python" "a.py"' }],
  ['STUNTRIG_QUARANTINE', 'Only', { quarantine: 'only' }],
  ['STUNTRIG_DEVICE_WAIT', '1.5 Min', { deviceWaitMs: 90_000 }],
  ['STUNTRIG_HANG_TIMEOUT', '0', { hangTimeoutMs: 0 }],
  ['STUNTRIG_LEAK_TOLERANCE', '2 mib', { leakToleranceBytes: 2 * 1024 * 1024 }],
  ['STUNTRIG_LEAK_TOLERANCE', '2MB', { leakToleranceBytes: 2_000_000 }],
  ['stuntrig_mode', 'Hardware', { mode: 'hardware' }],
] as const)('%s=%j is read', ([name, value, expected]) => {
  expect(readSettings({ [name]: value })).toEqual({ mode: 'fake', strict: false, ...expected });
});

test.for([
  ['STUNTRIG_DEVICES', '4-2', 'write 2-4'],
  ['STUNTRIG_DEVICES', '-1', 'such as 0,2-4'],
  ['STUNTRIG_DEVICES', 'gpu0', 'such as 0,2-4'],
  ['STUNTRIG_DEVICES', ',', 'such as 0,2-4'],
  ['STUNTRIG_DEVICES', '0-99999999', 'from 0 to 999'],
  ['STUNTRIG_DRIVER', 'opncl', '"opencl", "cuda", "host" or the path'],
  ['STUNTRIG_MODE', 'fake,hardware', 'one mode for the default'],
  ['STUNTRIG_MODE', 'chips=fake,Chips=hardware', 'one mode for chips'],
  ['STUNTRIG_MODE', 'chips=real', 'fake,chips=hardware'],
  ['STUNTRIG_MODE', '=hardware', 'fake,chips=hardware'],
  ['STUNTRIG_MODE', 'chip=hardware', 'spelled chips='],
  ['STUNTRIG_MODE', 'hardware,tranfser=fake', 'spelled transfer='],
  ['STUNTRIG_MODE', 'chips:hardware', 'fake,chips=hardware'],
  ['STUNTRIG_MODE', 'fake chips hardware', 'fake,chips=hardware'],
  ['STUNTRIG_MODE', 'fake;chip=hardware', 'spelled chips='],
  ['STUNTRIG_MODE', 'hardware=fake', 'fake,chips=hardware'],
  ['STUNTRIG_MODE', 'mode=chips=hardware', 'fake,chips=hardware'],
  ['STUNTRIG_MODE', '$BACKEND=hardware', 'fake,chips=hardware'],
  ['STUNTRIG_MODE', '--mode=hardware', 'fake,chips=hardware'],
  ['STUNTRIG_MODE', "'codec'=hardware", 'fake,chips=hardware'],
  ['STUNTRIG_QUARANTINE', 'yes', '"skip", "only" or "include"'],
  ['STUNTRIG_DEVICE_WAIT', '90', 'with its unit'],
  ['STUNTRIG_DEVICE_WAIT', '1constructor', 'with its unit'],
  ['STUNTRIG_LEAK_TOLERANCE', '-1MB', 'with its unit'],
] as const)('%s=%s is refused by name', ([name, value, advice]) => {
  const read = () => readSettings({ [name]: value });
  expect(read).toThrow(`${name} is "${value}", but must be `);
  expect(read).toThrow(advice);
});

describe('names of variables', () => {
  test.for([
    ['STUNTRIG_MDOE', 'STUNTRIG_MODE'],
    ['STUNTRIG_DEVICE', 'STUNTRIG_DEVICES'],
    ['STUNTRIG_LOCKDIR', 'STUNTRIG_LOCK_DIR'],
    ['STUNTRIG_MODE_CHIPS', 'STUNTRIG_MODE=fake,chips=hardware'],
  ] as const)('%s is taken for a slip', ([name, meant]) => {
    expect(() => readSettings({ [name]: '1' })).toThrow(new RegExp(`^${name} .*${meant}`));
  });

  test.for(['STUNTRIG', 'STUNRIG_MODE', 'stuntrig-mode', 'STUNTRIG_CHIPS', 'STUNTRIG_CHIPS_MODE'])(
    '%s=hardware is refused',
    (name) => {
      expect(() => readSettings({ [name]: 'hardware' })).toThrow(/no setting.*STUNTRIG_MODE/);
    },
  );

  test("others under the prefix are the user's own", () => {
    const env = { STUNTRIG_HOME: '/x', STUNTRIG_SEED: '1', PATH: '/bin' };
    expect(readSettings(env).seed).toBe(1);
    expect(unknownVariables(env)).toEqual(['STUNTRIG_HOME']);
  });

  test('capitals win, in either order', () => {
    expect(readSettings({ stuntrig_seed: '1', STUNTRIG_SEED: '2' }).seed).toBe(2);
    expect(readSettings({ STUNTRIG_SEED: '2', stuntrig_seed: '1' }).seed).toBe(2);
  });
});

describe('modes by backend', () => {
  test('exceptions apply to their backend alone', () => {
    const settings = readSettings({ STUNTRIG_MODE: ' Transfer = FAKE , hardware' });
    expect([modeOf(settings, 'transfer'), modeOf(settings, 'chips')]).toEqual(['fake', 'hardware']);
  });

  test.for([' ', ';', ' ; ', '\n', '\r\n', '\t', ':', '|', ' & ', '+', '/'])(
    '%j separates as a comma does',
    (separator) => {
      for (const entries of [
        ['hardware', 'sessions=fake'],
        ['chips = hardware', 'codec=hardware', 'fake'],
      ]) {
        expect(readSettings({ STUNTRIG_MODE: entries.join(separator) })).toEqual(
          readSettings({ STUNTRIG_MODE: entries.join() }),
        );
      }
    },
  );

  test.for(['default', '*'])('%s names the default', (name) => {
    expect(readSettings({ STUNTRIG_MODE: `${name}=hardware` })).toEqual({
      mode: 'hardware',
      strict: false,
    });
  });

  test.for(['my codec', 'acme:llm', '@acme/llm', 'hardware-encoder', 'c++', '推論'])(
    'a backend may be called %s',
    (name) => {
      const { backendModes } = readSettings({ STUNTRIG_MODE: `fake ${name}=hardware` });
      expect(backendModes).toEqual(new Map([[name, 'hardware']]));
    },
  );

  test('the default is fake', () => {
    const settings = readSettings({ STUNTRIG_MODE: 'myllm=hardware' });
    expect([settings.mode, modeOf(settings, 'MyLlm')]).toEqual(['fake', 'hardware']);
    expect([usesHardware(settings), usesHardware(readSettings({}))]).toEqual([true, false]);
  });

  test("a slip in a user's backend is refused, until both names have a mode", () => {
    const modeUnder = (STUNTRIG_MODE: string) => modeOf(readSettings({ STUNTRIG_MODE }), 'llm');
    expect(() => modeUnder('lml=hardware')).toThrow(/^STUNTRIG_MODE names lml.*spelled llm=/);
    expect(modeUnder('lml=hardware,llm=fake')).toBe('fake');
  });
});

describe('a configuration', () => {
  test('reads as the variables do', () => {
    const config = { mode: { default: 'hardware', chips: 'fake' }, devices: [2, 0], seed: 0 };
    expect(readSettings(variablesFor({ ...config, nixl: undefined }, {}))).toEqual(
      readSettings({
        STUNTRIG_MODE: 'hardware,chips=fake',
        STUNTRIG_DEVICES: '0,2',
        STUNTRIG_SEED: '0',
      }),
    );
  });

  test('yields to a variable that has a value', () => {
    const env = { stuntrig_mode: 'fake', STUNTRIG_SEED: '' };
    expect(variablesFor({ mode: 'hardware', seed: 3 }, env)).toEqual({ STUNTRIG_SEED: '3' });
  });

  test.for([
    [{ device: [0] }, 'has no field "device"'],
    [{ devices: '3-1' }, '`devices` of stuntrig() is "3-1"'],
    [{ devices: [] }, '`devices` of stuntrig() is ""'],
    [{ mode: true }, '`mode` of stuntrig() cannot be true'],
  ] as const)('%j is refused, even where a variable overrides it', ([config, message]) => {
    expect(() => variablesFor(config, { STUNTRIG_DEVICES: '0' })).toThrow(message);
  });
});
