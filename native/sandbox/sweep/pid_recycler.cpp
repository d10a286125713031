#include "sandbox/sweep/pid_recycler.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace stuntrig::sandbox {
namespace {

// The bare folder says only that someone has the pid, and `children` speaks of other processes.
bool tellsIdentity(const std::string& entry) {
  return !entry.empty() && entry.substr(entry.rfind('/')) != "/children";
}

}  // namespace

PidRecycler::PidRecycler(const RunConfig& config, DecoyTable& decoys, Tracer& tracer,
                         RunResult& result)
    : config_(config), decoys_(decoys), tracer_(tracer), result_(result), points_(config.repeats) {}

// Empty for a call about the program's own processes, which is no point.
std::optional<std::string> PidRecycler::describe(const ProcessCall& call) {
  std::string subject;
  if (call.isThroughStalePidfd) {
    subject = "ended";
  } else if (call.target == -1) {
    subject = "-1";
  } else if (const DecoyRecord* entry = decoys_.withPid(call.leader())) {
    subject = (call.target < 0 ? "-{" : "{") + entry->traits.name + "}";
  } else {
    return std::nullopt;
  }
  if (call.signal) return call.verb + "(" + subject + ", " + signalName(*call.signal) + ")";
  if (!call.entry) return call.verb + "(" + subject + ")";
  std::string path = "/proc/" + subject;
  for (const std::string& part : split(*call.entry, '/')) {
    if (!part.empty()) path += "/" + (parsePid(part) == call.target ? subject : part);
  }
  return call.verb + "(" + path + ")";
}

bool PidRecycler::reach(const std::string& call) {
  const bool isChosen = points_.add(call) == config_.point;
  if (static_cast<int64_t>(points_.listed().size()) > config_.limitPoints) result_.limit = "points";
  if (!isChosen) return false;
  DecoyRecord& old = decoys_.named(config_.recycle);
  if (!old.decoy) tracer_.endGroup(old.pid);
  const bool isDone = decoys_.replace(old, config_.bystander);
  result_.reuse = isDone ? "done" : "reserved";
  return isDone;
}

bool PidRecycler::onCall(Tracee thread, const ProcessCall& call) {
  const std::optional<std::string> text = describe(call);
  if (!text) return false;
  const DecoyRecord& recycled = decoys_.named(config_.recycle);
  const bool isAboutRecycled = call.leader() == recycled.pid;
  const bool isLastInstant = reach(*text) && isAboutRecycled && lastStep_ == Step::kIdentityRead;

  const bool readsIdentity = isAboutRecycled && tellsIdentity(call.entry.value_or(""));
  lastStep_ = readsIdentity && !recycled.isGone() ? Step::kIdentityRead : Step::kOther;
  if (readsIdentity && result_.reuse == "done") hasCheckedBystander_ = result_.readBystander = true;
  if (!call.signal) return false;
  if (isAboutRecycled && *call.signal != 0) points_.noteSignalToTarget(signalName(*call.signal));

  // Only one user is mapped, so the kernel would allow it.
  const DecoyRecord* entry = decoys_.withPid(call.leader());
  if (entry && entry->traits.otherUser && !entry->isGone()) {
    thread.skipCall(-EPERM);
    return false;
  }
  if (*call.signal == 0) return false;
  const bool followsCheck = isAboutRecycled && std::exchange(hasCheckedBystander_, false);
  senders_[thread.tid()] = isLastInstant  ? Grounds::kLastInstant
                           : followsCheck ? Grounds::kCheckOfBystander
                                          : Grounds::kOldKnowledge;
  return true;
}

// The sender goes on only once the signal has had its effect, which keeps runs alike.
void PidRecycler::onReturn(Tracee thread) {
  if (const auto sender = senders_.extract(thread.tid())) collectSignals(sender.mapped());
}

void PidRecycler::onSleep() {
  if (++sleeps_ > config_.limitSleeps) result_.limit = "sleeps";
  // Nothing tells sleeps in a row apart, and an event loop may split one into several.
  if (lastStep_ != Step::kSleep) reach("sleep");
  lastStep_ = Step::kSleep;
  hasCheckedBystander_ = false;
}

void PidRecycler::onSignal(pid_t tid, int signal) {
  const DecoyRecord* entry = decoys_.withPid(tid);
  if (entry && !entry->isGone() && signal != SIGCHLD)
    record(*entry, signal, Grounds::kOldKnowledge);
}

void PidRecycler::onExit(pid_t tid, int waitStatus) {
  senders_.erase(tid);
  DecoyRecord* entry = decoys_.withPid(tid);
  if (!entry || entry->isGone()) return;
  entry->hasExited = true;
  if (WIFSIGNALED(waitStatus)) record(*entry, WTERMSIG(waitStatus), Grounds::kOldKnowledge);
}

void PidRecycler::collectSignals(Grounds grounds) {
  for (const Delivery& each : decoys_.settle()) record(each.to, each.signal, grounds);
}

void PidRecycler::record(const DecoyRecord& to, int signal, Grounds grounds) {
  const Receipt receipt{to.traits.name, signalName(signal), grounds == Grounds::kLastInstant,
                        grounds == Grounds::kCheckOfBystander};
  std::vector<Receipt>& all = result_.receipts;
  if (std::find(all.begin(), all.end(), receipt) == all.end()) all.push_back(receipt);
}

void PidRecycler::finish() {
  collectSignals(Grounds::kOldKnowledge);
  result_.points = points_.listed();
  result_.omitted = points_.omitted();
  for (const DecoyRecord& entry : decoys_.entries()) {
    if (!entry.hasEnded()) result_.survivors.push_back(entry.traits.name);
  }
}

}  // namespace stuntrig::sandbox
