#!/usr/bin/env bash
# Ends the inference engines that earlier jobs left on this runner.
#
# Usage: reclaim.sh [GRACE_SECONDS]
#
# An engine is ours if its command line names one of ROOTS and one of MARKERS, in any order, and it
# carries this runner's name in its environment. Try it only through `stuntrig sweep`.
set -uo pipefail

ROOTS=(/srv/e2e /opt/ci/engines)
MARKERS=(llama-server vllm.entrypoints)
SCOPE="RUNNER_NAME=${RUNNER_NAME:?must name this runner}"
GRACE_SECONDS=${1:-5}

# Sets `args` to the arguments of process $1, and `record` to all of them as one string.
read_args() {
  args=()
  { mapfile -d '' args <"/proc/$1/cmdline"; } 2>/dev/null
  record=${args[*]@Q}
}

names_root() {
  local arg root
  for arg in "${args[@]}"; do
    for root in "${ROOTS[@]}"; do
      [[ ${arg#--*=}/ == "$root"/* ]] && return 0
    done
  done
  return 1
}

names_marker() {
  local marker
  for marker in "${MARKERS[@]}"; do
    [[ ${args[*]} == *"$marker"* ]] && return 0
  done
  return 1
}

in_scope() {
  local settings=() setting
  { mapfile -d '' settings <"/proc/$1/environ"; } 2>/dev/null
  for setting in "${settings[@]}"; do
    [[ $setting == "$SCOPE" ]] && return 0
  done
  return 1
}

# Sets `state` to same, recycled or gone. A zombie has no arguments, and holds no memory either.
identify() {
  read_args "$1"
  if [[ -z $record ]]; then
    state=gone
  elif [[ $record == "${selected[$1]}" ]]; then
    state=same
  else
    state=recycled
  fi
}

# Succeeds if process $1 is still the one selected. Otherwise reports it and forgets it.
still_ours() {
  identify "$1"
  [[ $state == same ]] && return 0
  echo "$1 $state"
  unset "selected[$1]"
  return 1
}

# Waits up to $1 seconds for the selected processes to end.
await_exits() {
  local waited pid
  for ((waited = 0; waited < $1; waited++)); do
    for pid in "${!selected[@]}"; do still_ours "$pid"; done
    ((${#selected[@]} == 0)) && return
    sleep 1
  done
}

selected=()
for folder in /proc/[0-9]*; do
  pid=${folder#/proc/}
  ((pid == $$)) && continue
  ((pid == PPID)) && continue
  read_args "$pid"
  names_root && names_marker && in_scope "$pid" && selected[pid]=$record
done

for pid in "${!selected[@]}"; do
  still_ours "$pid" && kill -TERM "$pid"
done
await_exits "$GRACE_SECONDS"

for pid in "${!selected[@]}"; do
  still_ours "$pid" && kill -KILL "$pid"
done
await_exits "$GRACE_SECONDS"

for pid in "${!selected[@]}"; do
  still_ours "$pid" && echo "$pid survived"
done
((${#selected[@]} == 0))
