// The processes that the program finds in the sandbox, and the bystander that replaces one of them.
#pragma once

#include <deque>

#include "sandbox/decoy.h"
#include "sandbox/sweep/clock.h"
#include "sandbox/sweep/run_config.h"

namespace stuntrig::sandbox {

struct DecoyRecord {
  const DecoyTraits& traits;
  pid_t pid;
  // Null for one that really runs its argv, which the tracer follows instead.
  Decoy* decoy;
  std::string startTime;
  bool hasExited = false;
  std::optional<int64_t> exitAtNs{};

  bool hasEnded() const { return decoy ? decoy->hasEnded() : hasExited; }
  bool isGone() const { return decoy ? decoy->isReaped() : hasExited; }
};

struct Delivery {
  const DecoyRecord& to;
  int signal;
};

class DecoyTable {
 public:
  DecoyTable(const Containment& containment, const Clock& clock);

  void start(const DecoyTraits& traits);
  void addRunning(const DecoyTraits& traits, pid_t pid);
  // Makes decoys zombies, stopped or threadless as their traits say. Call it once all have
  // started, since those can start no child. It also waits until their start times are before
  // the program's and the bystander's.
  void applyStates();

  const std::deque<DecoyRecord>& entries() const { return entries_; }
  DecoyRecord& named(const std::string& name);
  // The first decoy that had the number, so never the bystander.
  DecoyRecord* withPid(pid_t pid);
  bool holds(pid_t pid) const;

  // Waits until each has acted on its signals, and reaps those that have ended.
  std::vector<Delivery> settle();

  // The timers of decoys that exit some time after SIGTERM.
  std::optional<int64_t> nextDeadlineNs() const;
  void endOverdue();

  // Ends `old` and starts the bystander on its pid. False if the kernel still reserves the number.
  bool replace(DecoyRecord& old, const DecoyTraits& bystander);

 private:
  DecoyRecord& add(const DecoyTraits& traits, pid_t pid, Decoy* decoy);
  void reapEnded();

  Decoys processes_;
  const Clock& clock_;
  std::deque<DecoyRecord> entries_;
};

}  // namespace stuntrig::sandbox
