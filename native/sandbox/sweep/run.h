// One run of the program in a fresh sandbox.
#pragma once

#include "sandbox/sweep/guard.h"
#include "sandbox/sweep/output.h"
#include "sandbox/sweep/pid_recycler.h"
#include "sandbox/sweep/waits.h"

namespace stuntrig::sandbox {

class Run : private Tracer::Listener {
 public:
  Run(const Containment& containment, const RunConfig& config);

  RunResult perform();

 private:
  bool onCall(Tracee thread, ThreadOwner owner) override;
  void onReturn(Tracee thread, ThreadOwner owner) override;
  void onExec(Tracee thread) override;
  void onSignal(pid_t tid, int signal) override { recycler_.onSignal(tid, signal); }
  void onExit(pid_t tid, int waitStatus) override;

  void startEngine(const DecoyTraits& traits);
  std::vector<std::string> commandWithPids() const;
  // Until `isDone`, or a limit. Its argument says whether nothing could happen without time
  // passing.
  void serve(const std::function<bool(bool isIdle)>& isDone);
  bool routeClock();
  bool awaitActivity(int64_t timeoutNs);
  std::optional<int64_t> nextDeadlineNs() const;

  const Containment& containment_;
  const RunConfig& config_;
  RunResult result_;
  Clock clock_;
  Waits waits_{clock_};
  Guard guard_;
  DecoyTable decoys_;
  Tracer tracer_;
  PidRecycler recycler_{config_, decoys_, tracer_, result_};
  Output programOutput_;
  Output engineOutput_;
  pid_t program_ = 0;
  bool isClockRouted_ = false;
};

}  // namespace stuntrig::sandbox
