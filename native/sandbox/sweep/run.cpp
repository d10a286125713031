#include "sandbox/sweep/run.h"

#include <poll.h>

#include <algorithm>

#include "sandbox/sweep/vdso.h"

namespace stuntrig::sandbox {
namespace {

// Nothing announces that every thread has fallen asleep, so a quiet spell prompts a look.
constexpr int64_t kFirstLookNs = 50'000;
constexpr int64_t kSlowestLookNs = 10 * kNsPerMs;

// High enough for scripts that refuse low pids. The program's own come after, so none of its
// threads can take a decoy's number while that is free.
constexpr pid_t kFirstPid = 4100;

// `${name}` is left alone: it belongs to a shell or to JavaScript.
void substitute(std::string& text, const std::string& mark, const std::string& value) {
  for (size_t at = text.find(mark); at != text.npos; at = text.find(mark, at + 1)) {
    if (at == 0 || text[at - 1] != '$') text.replace(at, mark.size(), value);
  }
}

}  // namespace

Run::Run(const Containment& containment, const Plan& plan)
    : containment_(containment),
      plan_(plan),
      guard_(containment),
      cast_(containment, clock_),
      tracer_(containment, *this) {
  containment.setNextPid(kFirstPid);
}

Outcome Run::perform() {
  for (const Role& role : plan_.decoys) role.run ? startEngine(role) : cast_.start(role);
  cast_.takePoses();

  program_ = tracer_.start(
      {commandWithPids(), {}, Party::kProgram, programOutput_.sink(), plan_.limitMemoryMb});
  // What it leaves in the background counts too, such as `(sleep 5; kill -9 $pid) &`.
  serve([&](bool isIdle) {
    if (outcome_.reuse == "reserved") return true;
    if (!outcome_.waitStatus) return false;
    return !tracer_.has(Party::kProgram) || (isIdle && !nextDeadlineNs() && clock_.maySkip());
  });
  // A decoy that really runs may have yet to act on its last signal.
  if (outcome_.limit.empty() && tracer_.has(Party::kDecoy)) {
    const int64_t patienceEndsNs = realNowNs() + kNsPerSecond;
    serve([&](bool isIdle) { return isIdle || realNowNs() > patienceEndsNs; });
  }

  director_.finish();
  programOutput_.drain();
  outcome_.output = programOutput_.text();
  outcome_.skippedMs = clock_.skippedNs() / kNsPerMs;
  return outcome_;
}

void Run::startEngine(const Role& role) {
  engineOutput_.forget();
  cast_.addRunning(
      role, tracer_.start({role.argv, role.environment, Party::kDecoy, engineOutput_.sink(), 0}));
  const Member& member = cast_.named(role.name);
  serve([&](bool isIdle) {
    if (member.hasExited) return true;
    return role.ready.empty() ? isIdle : engineOutput_.text().find(role.ready) != std::string::npos;
  });
  if (!member.hasExited && outcome_.limit.empty()) return;
  engineOutput_.drain();
  const std::string fate = member.hasExited ? "exited" : "reached limits." + outcome_.limit;
  throw std::runtime_error("The decoy " + role.name + " " + fate + " before it was ready.\n" +
                           engineOutput_.text());
}

std::vector<std::string> Run::commandWithPids() const {
  std::vector<std::string> command = plan_.command;
  for (const Member& member : cast_.members()) {
    for (std::string& word : command) {
      substitute(word, "{" + member.role.name + "}", std::to_string(member.pid));
    }
  }
  return command;
}

std::optional<int64_t> Run::nextDeadlineNs() const {
  const std::optional<int64_t> wait = waits_.nextDeadlineNs();
  const std::optional<int64_t> exit = cast_.nextDeadlineNs();
  return wait && exit ? std::min(wait, exit) : wait ? wait : exit;
}

bool Run::awaitActivity(int64_t timeoutNs) {
  pollfd sources[] = {{tracer_.wakeFd(), POLLIN, 0},
                      {programOutput_.source(), POLLIN, 0},
                      {engineOutput_.source(), POLLIN, 0}};
  const timespec timeout = toTimespec(std::max<int64_t>(0, timeoutNs));
  const bool isActive = ppoll(sources, 3, &timeout, nullptr) != 0;
  if (sources[1].revents) programOutput_.drain();
  if (sources[2].revents) engineOutput_.drain();
  return isActive;
}

void Run::serve(const std::function<bool(bool)>& isDone) {
  const int64_t limitNs = realNowNs() + plan_.limitMs * kNsPerMs;
  int64_t lookNs = kFirstLookNs;
  while (outcome_.limit.empty() && !isDone(false)) {
    if (realNowNs() > limitNs) outcome_.limit = "timeMs";
    if (static_cast<int64_t>(tracer_.threadCount()) > plan_.limitThreads)
      outcome_.limit = "threads";
    cast_.endOverdue();
    waits_.interruptOverdue();
    const std::optional<int64_t> deadlineNs = nextDeadlineNs();
    const int64_t quietNs =
        deadlineNs ? std::min(lookNs, *deadlineNs - clock_.nowNs()) : kSlowestLookNs;
    if (tracer_.handleNext() || awaitActivity(quietNs)) {
      lookNs = kFirstLookNs;
      continue;
    }
    lookNs = std::min(lookNs * 2, kSlowestLookNs);
    if (!tracer_.isIdle() || awaitActivity(0)) continue;
    if (isDone(true)) return;
    if (deadlineNs && plan_.skipSleeps && clock_.maySkip() && routeClock())
      clock_.skipTo(*deadlineNs);
  }
}

// Put off until the first skip, since Node reads the time some thousand times as it starts.
bool Run::routeClock() {
  if (isClockRouted_) return true;
  const std::vector<pid_t> threads = tracer_.threadIds();
  isClockRouted_ = std::all_of(threads.begin(), threads.end(), [&](pid_t tid) {
    return routeClockThroughKernel(containment_, tid);
  });
  return isClockRouted_;
}

bool Run::onCall(Tracee thread, Party party) {
  const Syscall call = thread.syscall();
  const std::optional<FileCall> file = asFileCall(thread, call);
  if (!(file ? guard_.allows(*file) : guard_.allows(thread, call))) {
    thread.skipCall(-EACCES);
    return false;
  }
  const std::optional<ProcessCall> about =
      file ? asProcFileCall(*file) : asSignalCall(thread, call);
  if (about) return party == Party::kProgram && director_.onCall(thread, *about);
  clock_.onCall(thread, call);
  return waits_.onCall(thread, call);
}

void Run::onReturn(Tracee thread, Party party) {
  director_.onReturn(thread);
  if (waits_.onReturn(thread) && party == Party::kProgram) director_.onSleep();
}

void Run::onExec(Tracee thread) {
  waits_.forget(thread.tid());
  if (isClockRouted_) routeClockThroughKernel(containment_, thread.tid());
}

void Run::onExit(pid_t tid, int waitStatus) {
  if (tid == program_ && !outcome_.waitStatus) outcome_.waitStatus = waitStatus;
  waits_.forget(tid);
  clock_.onExit(tid);
  director_.onExit(tid, waitStatus);
  tracer_.reapOrphans([&](pid_t pid) { return cast_.holds(pid); });
}

}  // namespace stuntrig::sandbox
