// Follows what the program does to the cast, reissues the pid at the chosen point, and records who
// got each signal.
#pragma once

#include "sandbox/sweep/calls.h"
#include "sandbox/sweep/cast.h"
#include "sandbox/sweep/outcome.h"
#include "sandbox/sweep/tracer.h"

namespace stuntrig::sandbox {

class Director {
 public:
  Director(const Plan& plan, Cast& cast, Tracer& tracer, Outcome& outcome);

  // True if the call sends a signal, whose return must then be passed on too.
  bool onCall(Tracee thread, const ProcessCall& call);
  void onReturn(Tracee thread);
  void onSleep();
  // For decoys that really run.
  void onSignal(pid_t tid, int signal);
  void onExit(pid_t tid, int waitStatus);

  // Completes the outcome.
  void finish();

 private:
  enum class Step { kOther, kSleep, kIdentityRead };

  std::optional<std::string> describe(const ProcessCall& call);
  // True if the pid was reissued here.
  bool reach(const std::string& call);
  void collectSignals(bool isLastInstant);
  void record(const Member& to, int signal, bool isLastInstant);

  const Plan& plan_;
  Cast& cast_;
  Tracer& tracer_;
  Outcome& outcome_;
  Points points_;
  Step lastStep_ = Step::kOther;
  int64_t sleeps_ = 0;
  // The threads that are sending a signal, and for each whether a hit would be last-instant.
  std::map<pid_t, bool> senders_;
};

}  // namespace stuntrig::sandbox
