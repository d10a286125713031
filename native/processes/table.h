// The real side's process table, kept by pid 1 of a sandbox. Calls give a negated errno if they
// fail, and each returns only once every process has acted on it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/handle_table.h"
#include "sandbox/decoy.h"

namespace stuntrig::processes {

// Counts up from 1 and names one process for good. 1 is this one, and 3 stands for the caller.
using Id = int;

class Table {
 public:
  explicit Table(const sandbox::Containment& containment);

  // With a `former`, the new process takes that one's pid.
  Id start(Id parent, int traits, Id former, std::vector<std::string> argv);
  void exec(Id id, std::vector<std::string> argv);
  void surviveTerm(Id id);
  void stop(Id id);
  void exit(Id id, int code);
  int reap(Id id);
  void wrapPids();
  // The pid, the phase and the wait status.
  std::vector<int> describe(Id id);
  // Pairs of an id and a signal that it has received.
  std::vector<int> takeReceipts() { return std::exchange(receipts_, {}); }

  int kill(pid_t pid, int signal);
  int wait(pid_t pid, bool keep);

  Handle openPidfd(pid_t pid);
  Handle openFile(const std::string& path);
  // -1 for a handle that is not open.
  int descriptorOf(Handle handle) const;
  int signalPidfd(Handle handle, int signal);
  int close(Handle handle);

 private:
  struct Entry {
    Id id;
    int traits;
    // Null for this process.
    sandbox::Decoy* decoy;
    int64_t startedNs;
    // The thread that outlives the main one, or 0.
    pid_t thread;
  };
  struct Reference {
    Fd descriptor;
    Id id;
  };

  Entry& entry(Id id) { return entries_.at(static_cast<size_t>(id - 1)); }
  sandbox::Decoy& decoy(Id id);
  // Null if that is pid 1.
  sandbox::Decoy* parentOf(pid_t pid);
  bool release(Entry& zombie);
  void settle();
  void awaitFree(pid_t number);

  // Whether the signal would end or stop the process that stands for the caller.
  bool wouldEndCaller(pid_t pid, int signal);
  // The errno that is injected for a signal to that process, or 0.
  int refusal(pid_t pid, int signal);
  std::vector<pid_t> addressees(pid_t pid);

  const sandbox::Containment& containment_;
  sandbox::Decoys decoys_;
  std::vector<Entry> entries_;
  // Those that have not been reaped, by pid.
  std::map<pid_t, Id> listed_;
  std::vector<int> receipts_;
  // A signal that was kept from the caller, and that `settle` will record as received.
  int withheld_ = 0;
  pid_t nextPid_;
  Handle lastHandle_ = 0;
  HandleTable<Reference> references_{lastHandle_};
};

constexpr Id kInitId = 1;
constexpr Id kCallerId = 3;

}  // namespace stuntrig::processes
