// Private user, PID, mount, network and IPC namespaces, entered without root.
#pragma once

#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "sandbox/system.h"

namespace stuntrig::sandbox {

// There is no sandbox here. The message gives the cause and the remedy.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Holding one is the evidence that this process is pid 1 of a sandbox that passed its proof.
class Containment {
 public:
  // Forks, and returns only in the child, which leads a new session. The parent waits and exits as
  // the child does; if the parent or its own parent dies, so does everything inside. The caller
  // must have one thread. `Unavailable` may be thrown in either process.
  //
  // Every file is read-only but those in a new, empty /tmp, /var/tmp and /dev. What those would
  // hide stays in view, read-only, if it is in `readable`, the working folder or this executable's.
  explicit Containment(std::vector<std::string> readable = {});

  // Makes plain forks count upwards from `pid`, skipping busy numbers. False on a kernel built
  // without CONFIG_CHECKPOINT_RESTORE.
  bool setNextPid(pid_t pid) const;

  // As fork, but the child gets `pid`, or the next number if that is 0. Throws EEXIST while the
  // number is a process's, a zombie's, a group's or a session's.
  pid_t forkAt(pid_t pid) const;

  // Opens /proc/`path`, which to every other process here is read-only. Empty if it cannot.
  Fd openToWriteInProc(const std::string& path) const;

  // Whether files on this device vanish with the sandbox.
  bool isPrivate(dev_t device) const { return privateDevices_.count(device) > 0; }

 private:
  std::set<dev_t> privateDevices_;
  Fd writableProc_;
};

// For each child, before it runs anything else: without it the child could undo the mounts.
void dropPrivileges();

// Closes every descriptor from `first` upwards. Throws `Unavailable` if the call is blocked.
void closeFrom(int first);

}  // namespace stuntrig::sandbox
