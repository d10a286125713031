#pragma once

#include <string>

#include "sandbox/system.h"

namespace stuntrig::processes {

// A running stuntrig-processes. Destroying this ends it, and every process in its namespace.
class Link {
 public:
  explicit Link(const std::string& executable);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  // Blocks until the reply has come. Throws if the helper has died or does not answer.
  std::string ask(const std::string& request);

 private:
  Fd channel_;
  pid_t helper_ = 0;
  std::string buffer_;
  bool isStuck_ = false;
};

}  // namespace stuntrig::processes
