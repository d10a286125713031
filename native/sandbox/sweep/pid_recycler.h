// Follows what the program does to the decoys, reissues the pid at the chosen point, and records
// who got each signal.
#pragma once

#include "sandbox/sweep/calls.h"
#include "sandbox/sweep/decoy_table.h"
#include "sandbox/sweep/run_result.h"
#include "sandbox/sweep/tracer.h"

namespace stuntrig::sandbox {

class PidRecycler {
 public:
  PidRecycler(const RunConfig& config, DecoyTable& decoys, Tracer& tracer, RunResult& result);

  // True if the call sends a signal, whose return must then be passed on too.
  bool onCall(Tracee thread, const ProcessCall& call);
  void onReturn(Tracee thread);
  void onSleep();
  // For decoys that really run.
  void onSignal(pid_t tid, int signal);
  void onExit(pid_t tid, int waitStatus);

  // Completes the result.
  void finish();

 private:
  enum class Step { kOther, kSleep, kIdentityRead };
  // What a signal rested on, should it reach the bystander.
  enum class Grounds { kOldKnowledge, kLastInstant, kCheckOfBystander };

  std::optional<std::string> describe(const ProcessCall& call);
  // True if the pid was reissued here.
  bool reach(const std::string& call);
  void collectSignals(Grounds grounds);
  void record(const DecoyRecord& to, int signal, Grounds grounds);

  const RunConfig& config_;
  DecoyTable& decoys_;
  Tracer& tracer_;
  RunResult& result_;
  Points points_;
  Step lastStep_ = Step::kOther;
  // Whether the bystander's identity was read since the last sleep, and the last signal to it.
  bool hasCheckedBystander_ = false;
  int64_t sleeps_ = 0;
  // The threads that are sending a signal.
  std::map<pid_t, Grounds> senders_;
};

}  // namespace stuntrig::sandbox
