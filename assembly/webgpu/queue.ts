// The queue. Work is done in the order given and at once, since only a later map can tell when.
import { List, LIST_BYTES } from '../common/list';
import { words } from '../common/words';
import { checkAvailable } from './buffers';
import { copyBytes } from './bytes';
import { blame, blamed, CHECK_WORDS, runChecks, usedAt } from './checks';
import { BAD_HANDLE, Command, Problem, Role } from './codes';
import { raise } from './devices';
import { COMMAND_WORDS } from './encoders';
import { findAs, findObject, GpuObject, Stage } from './objects';

const WORK = memory.data(LIST_BYTES, 4);
/** How many words of the work are done. */
const DONE = memory.data(4, 4);

function work(): List<f64> {
  return changetype<List<f64>>(WORK);
}

function checkResources(user: GpuObject): Problem {
  for (let index = 0; index < user.resources.length; index++) {
    const problem = checkAvailable(user.resources.at(index));
    if (problem) return problem;
  }
  return Problem.None;
}

function conclude(device: GpuObject, problem: Problem): i32 {
  if (problem) raise(device, problem, blame().culprit, blame().detail);
  return problem || device.isDestroyed ? 0 : 1;
}

/** Judges a write to a buffer or a texture. Returns 1 if the host should carry it out. */
export function write(handle: i32): i32 {
  const device = findAs(Role.Device, handle);
  if (!device) return BAD_HANDLE;
  let problem = runChecks(device);
  for (let at = 0; !problem && at + CHECK_WORDS <= words().length; at += CHECK_WORDS) {
    const target = usedAt(at);
    if (target) problem = checkResources(target);
  }
  return conclude(device, problem);
}

/** The checks name the command buffers. Each is spent, even if the submit fails as a whole. */
export function submit(handle: i32): i32 {
  const device = findAs(Role.Device, handle);
  if (!device) return BAD_HANDLE;
  const before = work().length;
  let problem = runChecks(device);
  for (let at = 0; at + CHECK_WORDS <= words().length; at += CHECK_WORDS) {
    const buffer = usedAt(at);
    if (!buffer) continue;
    if (!problem && buffer.stage === Stage.Ended)
      problem = blamed(Problem.Submitted, buffer.handle);
    if (!problem) problem = checkResources(buffer);
    buffer.stage = Stage.Ended;
    const commands = buffer.commands;
    if (commands) work().append(commands, 0, commands.length);
  }
  const isAccepted = conclude(device, problem);
  if (!isAccepted) work().length = before;
  return isAccepted;
}

/** Does the submitted work up to its next dispatch. Returns that one's token, or 0 at the end. */
export function nextDispatch(): i32 {
  const list = work();
  for (let at = load<i32>(DONE); at < list.length; at += COMMAND_WORDS) {
    const source = <i32>list.at(at + 1);
    if (list.at(at) === Command.Dispatch) {
      store<i32>(DONE, at + COMMAND_WORDS);
      if (source !== 0) return source;
      continue;
    }
    copyBytes(
      list.at(at) === Command.Copy ? findObject(source) : null,
      <u64>list.at(at + 2),
      findObject(<i32>list.at(at + 3))!,
      <u64>list.at(at + 4),
      <u64>list.at(at + 5),
    );
  }
  list.length = 0;
  store<i32>(DONE, 0);
  return 0;
}
