// Starts programs under ptrace and follows their threads and descendants.
//
// Seccomp's user notification could pause a call too, but a signal handler without SA_RESTART then
// makes even `kill` fail with EINTR. A ptrace stop cannot be interrupted, and also shows the
// return.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "sandbox/containment.h"
#include "sandbox/sweep/tracee.h"

namespace stuntrig::sandbox {

// Whose a thread is: the program's under test, or a decoy's that really runs its argv.
enum class ThreadOwner { kProgram, kDecoy };

struct Launch {
  std::vector<std::string> argv;
  // Added to the supervisor's own.
  std::vector<std::string> environment;
  ThreadOwner owner;
  int output;
  // 0: no limit.
  int64_t memoryMb;
};

class Tracer {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // Gives true to be told of its return.
    virtual bool onCall(Tracee thread, ThreadOwner owner) = 0;
    virtual void onReturn(Tracee thread, ThreadOwner owner) = 0;
    virtual void onExec(Tracee thread) = 0;
    virtual void onSignal(pid_t tid, int signal) = 0;
    virtual void onExit(pid_t tid, int waitStatus) = 0;
  };

  Tracer(const Containment& containment, Listener& listener);

  // Returns once it has been executed. It leads a new process group.
  pid_t start(const Launch& launch);

  // Readable when `handleNext` may have something to do.
  int wakeFd() const { return childSignals_.get(); }
  // Passes one event to the listener. False if there is none.
  bool handleNext();

  // Whether every thread is asleep at one moment, so that only time can wake any.
  bool isIdle();
  size_t threadCount() const { return threads_.size(); }
  std::vector<pid_t> threadIds() const;
  bool has(ThreadOwner owner) const;

  // Kills a group that `start` made and frees its number. The listener hears of it later.
  void endGroup(pid_t leader);
  // Does pid 1's duty to orphans.
  void reapOrphans(const std::function<bool(pid_t)>& isSpared);

 private:
  struct Thread {
    ThreadOwner owner = ThreadOwner::kProgram;
    bool isGroupStopped = false;
  };
  struct Event {
    pid_t tid;
    int status;
  };

  bool collect(pid_t which, int flags);
  void handleStop(pid_t tid, int status);
  void adopt(pid_t child, ThreadOwner owner);
  std::optional<std::string> sleepMarks() const;

  const Containment& containment_;
  Listener& listener_;
  Fd childSignals_;
  std::map<pid_t, Thread> threads_;
  std::deque<Event> backlog_;
};

}  // namespace stuntrig::sandbox
