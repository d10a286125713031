// Real processes that play a part: any command line, and a chosen way of dying.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/containment.h"
#include "sandbox/decoy_wire.h"

namespace stuntrig::sandbox {

class Decoy;

struct DecoySpec {
  // Not empty. The last part of argv[0] is also its `comm`, and the last part of its `exe`.
  std::vector<std::string> argv;
  std::vector<std::string> environment;
  // 0: the next number.
  pid_t pid = 0;
  // Null: pid 1.
  Decoy* parent = nullptr;
  // 0: it leads a group of its own. Negative: it stays in its parent's.
  pid_t group = 0;
  // Otherwise it stays in its parent's session. With this, `group` must be negative.
  bool leadsSession = false;
  bool adoptsOrphans = false;

  // It only reports the signals that can be caught.
  bool ignoresAll = false;
  bool ignoresTerm = false;
  int64_t termDelayMs = 0;
  int64_t memoryBytes = 0;
  // Held open until it ends, as a device's node is.
  std::vector<std::string> openFiles;
};

// Nothing reaps a decoy but `reap`, so one that has ended is a zombie until then. The owner must
// not wait for any child with waitpid(-1).
class Decoy {
 public:
  Decoy(pid_t pid, Decoy* parent, Fd channel);

  pid_t pid() const { return pid_; }
  // Readable once every thread has exited.
  int pidfd() const { return pidfd_.get(); }
  bool hasEnded() const;
  // As waitpid gives it. Known once `settle` has seen it end.
  std::optional<int> waitStatus() const { return waitStatus_; }
  bool isReaped() const { return isReaped_; }

  // Waits until it has acted on every signal sent so far, and gives those that it got since the
  // last call. A stopped decoy gets the others when it continues; a zombie gets none.
  std::vector<int> settle();

  // These return once it is so, and do not count as signals that it got.
  void exit(int code);  // a stopped decoy is killed instead
  void stop();
  void endMainThread();
  void ignoreTerm();

  // Frees the number. False if it still runs, or if its parent is stopped.
  bool reap();
  // Tells `reap` whom to ask, for an orphan that a decoy has adopted.
  void setParent(Decoy* parent) { parent_ = parent; }

  // Has it call kill(2). Gives 0 or a negated errno.
  int sendSignal(pid_t pid, int signal);

 private:
  friend class Decoys;

  // Empty if it ended or is stopped.
  std::optional<int64_t> ask(wire::Message request, int descriptor = -1);
  std::optional<int64_t> awaitAnswer();
  int64_t demand(wire::Message request, const std::string& what, int descriptor = -1);
  void readChannel();
  bool isStopped() const;
  void noteEnd(bool isOwnDoing);

  pid_t pid_;
  Decoy* parent_;
  Fd channel_;
  Fd pidfd_;
  int unanswered_ = 0;
  int64_t answer_ = 0;
  std::vector<int> signals_;
  int lastSignal_ = 0;
  bool wasStopped_ = false;
  std::optional<int> waitStatus_;
  bool isReaped_ = false;
};

class Decoys {
 public:
  // Takes `stuntrig-decoy` from beside the running executable.
  explicit Decoys(const Containment& containment);

  // Returns once it shows its command line. The reference lasts as long as this object.
  Decoy& start(const DecoySpec& spec);
  // Gives a running decoy that command line and those ways. It keeps its place in the table.
  void exec(Decoy& decoy, const DecoySpec& spec);

 private:
  static void launch(Decoy& decoy, const DecoySpec& spec);
  pid_t forkUnder(Decoy& parent, pid_t pid, const Fd& channel);

  const Containment& containment_;
  std::deque<Decoy> decoys_;
};

// Start times are in ticks of 10 ms. Returns once a new process's would differ from that of every
// process started before `bootTimeNs`.
void awaitTickAfter(int64_t bootTimeNs);
int64_t bootTimeNs();

}  // namespace stuntrig::sandbox
