// The processes that the program finds in the sandbox, and the bystander that replaces one of them.
#pragma once

#include <deque>

#include "sandbox/decoy.h"
#include "sandbox/sweep/clock.h"
#include "sandbox/sweep/plan.h"

namespace stuntrig::sandbox {

struct Member {
  const Role& role;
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
  const Member& to;
  int signal;
};

class Cast {
 public:
  Cast(const Containment& containment, const Clock& clock);

  void start(const Role& role);
  void addRunning(const Role& role, pid_t pid);
  // Once all have started, since a zombie or a stopped process can start no child. It also
  // ages them, so that their start times are before the program's and the bystander's.
  void takePoses();

  const std::deque<Member>& members() const { return members_; }
  Member& named(const std::string& name);
  // The first member that had the number, so never the bystander.
  Member* withPid(pid_t pid);
  bool holds(pid_t pid) const;

  // Waits until each has acted on its signals, and reaps those that have ended.
  std::vector<Delivery> settle();

  // For those that are slow to exit.
  std::optional<int64_t> nextDeadlineNs() const;
  void endOverdue();

  // Ends `old` and starts the bystander on its pid. False if the kernel still reserves the number.
  bool replace(Member& old, const Role& bystander);

 private:
  Member& add(const Role& role, pid_t pid, Decoy* decoy);
  void reapEnded();

  Decoys decoys_;
  const Clock& clock_;
  std::deque<Member> members_;
};

}  // namespace stuntrig::sandbox
