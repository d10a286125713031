/** Checks the lists that a caller gives, and copies them into the engines' form. */
import { types } from 'node:util';
import { isRecord, UsageError } from '../../backend.ts';
import type { XferDesc, XferMemType } from './api.ts';
import { checkDescs, checkLimit, isSize, LIST_LIMIT, refuse } from './arguments.ts';
import { DescList, type PreparedList, RUN_WORDS, StridedList } from './lists.ts';
import { ROW_WORDS } from './ranges.ts';

/** The device of a range of allocated VRAM, which need not say what it is. */
export type DeviceOf = (desc: XferDesc) => number | undefined;

const BLOCK_LIMIT = 2 ** 24;
/** The fake keeps a device id and a type in one exact number. */
const DEV_ID_LIMIT = 2 ** 48;
const MIXED = 'all host memory or all VRAM, or else all files';

function checkMemType(what: string, memType: unknown): XferMemType {
  if (memType === 'DRAM' || memType === 'VRAM' || memType === 'FILE') return memType;
  if (memType === 'BLOCK' || memType === 'OBJ') {
    throw new UsageError(
      `${what}: the transfer backend has no ${memType} memory, only DRAM, VRAM and FILE.`,
    );
  }
  return refuse(`${what}.memType`, "'DRAM', 'VRAM' or 'FILE'", memType);
}

export function checkDevId(what: string, devId: unknown): number {
  return isSize(devId) && devId < DEV_ID_LIMIT
    ? devId
    : refuse(what, 'a whole number below 2^48', devId);
}

/** Reads each half as a number, since a BigInt for each word would be slow. */
function fromBigWords(words: BigUint64Array | BigInt64Array): Float64Array {
  const halves = new Uint32Array(words.buffer, words.byteOffset, 2 * words.length);
  const numbers = new Float64Array(words.length);
  for (let at = 0; at < numbers.length; at++) {
    numbers[at] = halves[2 * at]! + halves[2 * at + 1]! * 2 ** 32;
  }
  return numbers;
}

function readWords(what: string, given: unknown, width: number): Float64Array {
  const isBig = types.isBigUint64Array(given) || types.isBigInt64Array(given);
  if (!(isBig || types.isFloat64Array(given)) || given.length % width !== 0) {
    refuse(what, `a Float64Array or a BigUint64Array, in rows of ${width}`, given);
  }
  checkLimit(what, given.length / width, 'entries', LIST_LIMIT);
  const words = isBig ? fromBigWords(given) : new Float64Array(given);
  for (let at = 0; at < words.length; at++) {
    const word = words[at]!;
    if (word >= 0 && word <= Number.MAX_SAFE_INTEGER && Math.floor(word) === word) continue;
    refuse(`${what}[${at}]`, 'a whole number below 2^53', given[at]);
  }
  for (let at = 2; at < words.length; at += width) {
    if (words[at]! >= DEV_ID_LIMIT) checkDevId(`${what}[${at}]`, words[at]);
  }
  return words;
}

function readArray(what: string, given: readonly XferDesc[], deviceOf: DeviceOf): DescList {
  const descs = checkDescs(what, given);
  const rows = new Float64Array(ROW_WORDS * descs.length);
  let listType: XferMemType | undefined;
  for (let at = 0, index = 0; index < descs.length; index++) {
    const desc = descs[index]!;
    const device =
      desc.memType === undefined || desc.memType === 'VRAM' ? deviceOf(desc) : undefined;
    const { memType = device === undefined ? 'DRAM' : 'VRAM', devId } = desc;
    if (memType !== listType) {
      checkMemType(`${what}[${index}]`, memType);
      listType = listType === undefined ? memType : refuse(what, MIXED, descs);
    }
    rows[at++] = desc.addr;
    rows[at++] = desc.len;
    // No descriptor is a safe default for a file.
    const hasDefault = devId === undefined && memType !== 'FILE';
    rows[at++] = hasDefault ? (device ?? 0) : checkDevId(`${what}[${index}].devId`, devId);
  }
  return new DescList(listType ?? 'DRAM', rows);
}

const has = (given: unknown, form: string): given is Record<string, unknown> =>
  isRecord(given) && form in given;

export function readList(what: string, given: unknown, deviceOf: DeviceOf): DescList {
  if (has(given, 'strided')) {
    throw new UsageError(`${what}: as in NIXL, only prepXferDlist takes a strided list.`);
  }
  if (!has(given, 'packed')) return readArray(what, given as XferDesc[], deviceOf);
  const memType = checkMemType(what, given['memType']);
  return new DescList(memType, readWords(`${what}.packed`, given['packed'], ROW_WORDS));
}

export function readPrepared(what: string, given: unknown, deviceOf: DeviceOf): PreparedList {
  if (!has(given, 'strided')) return readList(what, given, deviceOf);
  const memType = checkMemType(what, given['memType']);
  const list = new StridedList(memType, readWords(`${what}.strided`, given['strided'], RUN_WORDS));
  checkLimit(what, list.count, 'blocks', BLOCK_LIMIT);
  return list;
}
