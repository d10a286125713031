#include "sandbox/sweep/director.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace stuntrig::sandbox {
namespace {

// The bare folder says only that someone has the pid, and `children` speaks of other processes.
bool tellsIdentity(const std::string& entry) {
  return !entry.empty() && entry.substr(entry.rfind('/')) != "/children";
}

}  // namespace

Director::Director(const Plan& plan, Cast& cast, Tracer& tracer, Outcome& outcome)
    : plan_(plan), cast_(cast), tracer_(tracer), outcome_(outcome), points_(plan.repeats) {}

// Empty for a call about the program's own processes, which is no point.
std::optional<std::string> Director::describe(const ProcessCall& call) {
  std::string subject;
  if (call.isThroughStalePidfd) {
    subject = "ended";
  } else if (call.target == -1) {
    subject = "-1";
  } else if (const Member* member = cast_.withPid(call.leader())) {
    subject = (call.target < 0 ? "-{" : "{") + member->role.name + "}";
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

bool Director::reach(const std::string& call) {
  const bool isChosen = points_.add(call) == plan_.point;
  if (static_cast<int64_t>(points_.listed().size()) > plan_.limitPoints) outcome_.limit = "points";
  if (!isChosen) return false;
  Member& old = cast_.named(plan_.recycle);
  if (!old.decoy) tracer_.endGroup(old.pid);
  const bool isDone = cast_.replace(old, plan_.bystander);
  outcome_.reuse = isDone ? "done" : "reserved";
  return isDone;
}

bool Director::onCall(Tracee thread, const ProcessCall& call) {
  const std::optional<std::string> text = describe(call);
  if (!text) return false;
  const Member& recycled = cast_.named(plan_.recycle);
  const bool isAboutRecycled = call.leader() == recycled.pid;
  const bool isLastInstant = reach(*text) && isAboutRecycled && lastStep_ == Step::kIdentityRead;

  const bool readsIdentity =
      isAboutRecycled && !recycled.isGone() && tellsIdentity(call.entry.value_or(""));
  lastStep_ = readsIdentity ? Step::kIdentityRead : Step::kOther;
  if (!call.signal) return false;
  if (isAboutRecycled && *call.signal != 0) points_.noteSignalToTarget(signalName(*call.signal));

  // Only one user is mapped, so the kernel would allow it.
  const Member* member = cast_.withPid(call.leader());
  if (member && member->role.otherUser && !member->isGone()) {
    thread.skipCall(-EPERM);
    return false;
  }
  if (*call.signal == 0) return false;
  senders_[thread.tid()] = isLastInstant;
  return true;
}

// The sender goes on only once the signal has had its effect, which keeps runs alike.
void Director::onReturn(Tracee thread) {
  if (const auto sender = senders_.extract(thread.tid())) collectSignals(sender.mapped());
}

void Director::onSleep() {
  if (++sleeps_ > plan_.limitSleeps) outcome_.limit = "sleeps";
  // Nothing tells sleeps in a row apart, and an event loop may split one into several.
  if (lastStep_ != Step::kSleep) reach("sleep");
  lastStep_ = Step::kSleep;
}

void Director::onSignal(pid_t tid, int signal) {
  const Member* member = cast_.withPid(tid);
  if (member && !member->isGone() && signal != SIGCHLD) record(*member, signal, false);
}

void Director::onExit(pid_t tid, int waitStatus) {
  senders_.erase(tid);
  Member* member = cast_.withPid(tid);
  if (!member || member->isGone()) return;
  member->hasExited = true;
  if (WIFSIGNALED(waitStatus)) record(*member, WTERMSIG(waitStatus), false);
}

void Director::collectSignals(bool isLastInstant) {
  for (const Delivery& each : cast_.settle()) record(each.to, each.signal, isLastInstant);
}

void Director::record(const Member& to, int signal, bool isLastInstant) {
  const Receipt receipt{to.role.name, signalName(signal), isLastInstant};
  std::vector<Receipt>& all = outcome_.receipts;
  if (std::find(all.begin(), all.end(), receipt) == all.end()) all.push_back(receipt);
}

void Director::finish() {
  collectSignals(false);
  outcome_.points = points_.listed();
  outcome_.omitted = points_.omitted();
  for (const Member& member : cast_.members()) {
    if (!member.hasEnded()) outcome_.survivors.push_back(member.role.name);
  }
}

}  // namespace stuntrig::sandbox
