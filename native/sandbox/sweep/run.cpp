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

Run::Run(const Containment& containment, const RunConfig& config)
    : containment_(containment),
      config_(config),
      guard_(containment),
      decoys_(containment, clock_),
      tracer_(containment, *this) {
  containment.setNextPid(kFirstPid);
}

RunResult Run::perform() {
  for (const DecoyTraits& traits : config_.decoys)
    traits.run ? startEngine(traits) : decoys_.start(traits);
  decoys_.applyStates();

  program_ = tracer_.start(
      {commandWithPids(), {}, ThreadOwner::kProgram, programOutput_.sink(), config_.limitMemoryMb});
  // What it leaves in the background counts too, such as `(sleep 5; kill -9 $pid) &`.
  serve([&](bool isIdle) {
    if (result_.reuse == "reserved") return true;
    if (!result_.waitStatus) return false;
    return !tracer_.has(ThreadOwner::kProgram) || (isIdle && !nextDeadlineNs() && clock_.maySkip());
  });
  // A decoy that really runs may have yet to act on its last signal.
  if (result_.limit.empty() && tracer_.has(ThreadOwner::kDecoy)) {
    const int64_t patienceEndsNs = realNowNs() + kNsPerSecond;
    serve([&](bool isIdle) { return isIdle || realNowNs() > patienceEndsNs; });
  }

  recycler_.finish();
  programOutput_.drain();
  result_.output = programOutput_.text();
  result_.skippedMs = clock_.skippedNs() / kNsPerMs;
  return result_;
}

void Run::startEngine(const DecoyTraits& traits) {
  engineOutput_.forget();
  decoys_.addRunning(traits, tracer_.start({traits.argv, traits.environment, ThreadOwner::kDecoy,
                                            engineOutput_.sink(), 0}));
  const DecoyRecord& entry = decoys_.named(traits.name);
  serve([&](bool isIdle) {
    if (entry.hasExited) return true;
    return traits.ready.empty() ? isIdle
                                : engineOutput_.text().find(traits.ready) != std::string::npos;
  });
  if (!entry.hasExited && result_.limit.empty()) return;
  engineOutput_.drain();
  const std::string ending = entry.hasExited ? "exited" : "reached limits." + result_.limit;
  throw std::runtime_error("The decoy " + traits.name + " " + ending + " before it was ready.\n" +
                           engineOutput_.text());
}

std::vector<std::string> Run::commandWithPids() const {
  std::vector<std::string> command = config_.command;
  for (const DecoyRecord& entry : decoys_.entries()) {
    for (std::string& word : command) {
      substitute(word, "{" + entry.traits.name + "}", std::to_string(entry.pid));
    }
  }
  return command;
}

std::optional<int64_t> Run::nextDeadlineNs() const {
  const std::optional<int64_t> wait = waits_.nextDeadlineNs();
  const std::optional<int64_t> exit = decoys_.nextDeadlineNs();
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
  const int64_t limitNs = realNowNs() + config_.limitMs * kNsPerMs;
  int64_t lookNs = kFirstLookNs;
  while (result_.limit.empty() && !isDone(false)) {
    if (realNowNs() > limitNs) result_.limit = "timeMs";
    if (static_cast<int64_t>(tracer_.threadCount()) > config_.limitThreads)
      result_.limit = "threads";
    decoys_.endOverdue();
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
    if (deadlineNs && config_.skipSleeps && clock_.maySkip() && routeClock())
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

bool Run::onCall(Tracee thread, ThreadOwner owner) {
  const Syscall call = thread.syscall();
  const std::optional<FileCall> file = asFileCall(thread, call);
  if (!(file ? guard_.allows(*file) : guard_.allows(thread, call))) {
    thread.skipCall(-EACCES);
    return false;
  }
  const std::optional<ProcessCall> about =
      file ? asProcFileCall(*file) : asSignalCall(thread, call);
  if (about) return owner == ThreadOwner::kProgram && recycler_.onCall(thread, *about);
  clock_.onCall(thread, call);
  return waits_.onCall(thread, call);
}

void Run::onReturn(Tracee thread, ThreadOwner owner) {
  recycler_.onReturn(thread);
  if (waits_.onReturn(thread) && owner == ThreadOwner::kProgram) recycler_.onSleep();
}

void Run::onExec(Tracee thread) {
  waits_.forget(thread.tid());
  if (isClockRouted_) routeClockThroughKernel(containment_, thread.tid());
}

void Run::onExit(pid_t tid, int waitStatus) {
  if (tid == program_ && !result_.waitStatus) result_.waitStatus = waitStatus;
  waits_.forget(tid);
  clock_.onExit(tid);
  recycler_.onExit(tid, waitStatus);
  tracer_.reapOrphans([&](pid_t pid) { return decoys_.holds(pid); });
}

}  // namespace stuntrig::sandbox
