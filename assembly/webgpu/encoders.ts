// Command encoders, passes and bundle encoders. A problem in a command is kept until `finish`, and
// nothing here asks whether a resource is destroyed or mapped: only a submit does.
import { blame, blamed, checkRange, gather, runChecks } from './checks';
import { BAD_HANDLE, Command, Problem, Role } from './codes';
import { raise } from './devices';
import { findAs, findObject, GpuObject, newObject, Stage } from './objects';

export const COMMAND_WORDS = 6;

function rootOf(encoder: GpuObject): GpuObject {
  const parent = encoder.parent;
  return parent ? parent : encoder;
}

function spoil(encoder: GpuObject, problem: Problem): void {
  const root = rootOf(encoder);
  if (problem === Problem.None) return;
  if (root.stage === Stage.Ended) {
    raise(root.device, problem, blame().culprit, blame().detail);
  } else if (root.problem === Problem.None) {
    root.problem = problem;
    root.culprit = blame().culprit;
    root.detail = blame().detail;
  }
}

function checkOpen(encoder: GpuObject): Problem {
  const root = rootOf(encoder);
  if (root.stage === Stage.Ended) return blamed(Problem.Ended, root.handle);
  if (encoder.stage === Stage.Ended) return blamed(Problem.Ended, encoder.handle);
  if (encoder.stage === Stage.Locked) return blamed(Problem.Locked, encoder.handle);
  return Problem.None;
}

function checkCommand(encoder: GpuObject, command: Command): Problem {
  const needsPipeline = command === Command.Dispatch || command === Command.Draw;
  if (needsPipeline && !encoder.hasPipeline) return blamed(Problem.NoPipeline, encoder.handle);
  if (command === Command.SetPipeline) encoder.hasPipeline = true;
  if (command === Command.ResetPipeline) encoder.hasPipeline = false;
  if (command === Command.PushGroup) encoder.debugGroups++;
  if (command === Command.PopGroup && --encoder.debugGroups < 0) {
    return blamed(Problem.DebugGroups, encoder.handle);
  }
  return Problem.None;
}

function checkSpan(handle: i32, offset: f64, size: f64): Problem {
  const buffer = findObject(handle);
  return buffer && size >= 0 ? checkRange(buffer, offset, size) : blamed(Problem.Range, handle);
}

/** A copy has all five operands, a clear the last three, and a dispatch a token as its `source`. */
export function encode(
  handle: i32,
  command: Command,
  source: i32,
  from: f64,
  target: i32,
  to: f64,
  size: f64,
): i32 {
  const encoder = findAs(Role.Encoder, handle);
  if (!encoder) return BAD_HANDLE;
  const moves = command === Command.Copy || command === Command.Clear;
  let problem = checkOpen(encoder);
  if (!problem) problem = runChecks(encoder.device);
  if (!problem) problem = checkCommand(encoder, command);
  if (!problem && command === Command.Copy) problem = checkSpan(source, from, size);
  if (!problem && moves) problem = checkSpan(target, to, size);
  spoil(encoder, problem);
  if (problem) return 0;
  gather(rootOf(encoder));
  if (!moves && command !== Command.Dispatch) return 0;
  const commands = rootOf(encoder).commands!;
  commands.push(command);
  commands.push(source);
  commands.push(from);
  commands.push(target);
  commands.push(to);
  commands.push(size);
  return 0;
}

export function beginPass(handle: i32): i32 {
  const encoder = findAs(Role.Encoder, handle);
  if (!encoder) return BAD_HANDLE;
  const pass = newObject(Role.Encoder, encoder.device);
  pass.parent = encoder;
  pass.isInvalid = encoder.stage !== Stage.Open;
  encode(handle, Command.Other, 0, 0, 0, 0, 0);
  if (!pass.isInvalid) encoder.stage = Stage.Locked;
  return pass.handle;
}

export function endPass(handle: i32): i32 {
  const pass = findAs(Role.Encoder, handle);
  if (!pass || !pass.parent) return BAD_HANDLE;
  const encoder = pass.parent!;
  const problem = checkOpen(pass);
  pass.stage = Stage.Ended;
  if (problem) {
    raise(pass.device, problem, blame().culprit);
  } else if (!pass.isInvalid) {
    encoder.stage = Stage.Open;
    if (pass.debugGroups !== 0) spoil(pass, blamed(Problem.DebugGroups, handle));
  }
  return 0;
}

/** Returns the command buffer or the bundle, which takes over what the encoder has gathered. */
export function finish(handle: i32): i32 {
  const encoder = findAs(Role.Encoder, handle);
  if (!encoder) return BAD_HANDLE;
  const made = newObject(Role.Plain, encoder.device);
  let problem = checkOpen(encoder);
  if (problem !== Problem.Ended && encoder.problem) {
    problem = blamed(encoder.problem, encoder.culprit, encoder.detail);
  }
  if (!problem && encoder.debugGroups !== 0) problem = blamed(Problem.DebugGroups, handle);
  encoder.stage = Stage.Ended;
  if (problem) {
    made.isInvalid = true;
    raise(encoder.device, problem, blame().culprit, blame().detail);
  } else {
    const empty = made.resources;
    made.resources = encoder.resources;
    made.commands = encoder.commands;
    encoder.resources = empty;
  }
  return made.handle;
}
