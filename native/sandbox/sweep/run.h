// One run of the program in a fresh sandbox.
#pragma once

#include "sandbox/sweep/director.h"
#include "sandbox/sweep/guard.h"
#include "sandbox/sweep/output.h"
#include "sandbox/sweep/waits.h"

namespace stuntrig::sandbox {

class Run : private Tracer::Listener {
 public:
  Run(const Containment& containment, const Plan& plan);

  Outcome perform();

 private:
  bool onCall(Tracee thread, Party party) override;
  void onReturn(Tracee thread, Party party) override;
  void onExec(Tracee thread) override;
  void onSignal(pid_t tid, int signal) override { director_.onSignal(tid, signal); }
  void onExit(pid_t tid, int waitStatus) override;

  void startEngine(const Role& role);
  std::vector<std::string> commandWithPids() const;
  // Until `isDone`, or a limit. Its argument says whether nothing could happen without time
  // passing.
  void serve(const std::function<bool(bool isIdle)>& isDone);
  bool routeClock();
  bool awaitActivity(int64_t timeoutNs);
  std::optional<int64_t> nextDeadlineNs() const;

  const Containment& containment_;
  const Plan& plan_;
  Outcome outcome_;
  Clock clock_;
  Waits waits_{clock_};
  Guard guard_;
  Cast cast_;
  Tracer tracer_;
  Director director_{plan_, cast_, tracer_, outcome_};
  Output programOutput_;
  Output engineOutput_;
  pid_t program_ = 0;
  bool isClockRouted_ = false;
};

}  // namespace stuntrig::sandbox
