// Closes the ways out that namespaces leave open. A read-only mount does not stop a connection to a
// socket on it, such as Docker's or the session bus, nor the opening of a FIFO.
#pragma once

#include "sandbox/containment.h"
#include "sandbox/sweep/calls.h"

namespace stuntrig::sandbox {

class Guard {
 public:
  explicit Guard(const Containment& containment);

  bool allows(const FileCall& call) const;
  bool allows(Tracee thread, const Syscall& call) const;

 private:
  bool leadsOutside(const std::string& path, mode_t type) const;

  const Containment& containment_;
  dev_t pipeDevice_;
};

}  // namespace stuntrig::sandbox
