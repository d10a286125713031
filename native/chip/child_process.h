#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "chip/mailbox.h"
#include "common/fd.h"

namespace stuntrig::chip {

// The parent's end of a child and its mailbox. The mailbox has no name, so it cannot be left
// behind: it is gone when both processes have let go of it.
class ChildProcess {
 public:
  // `command` is the program and its arguments.
  ChildProcess(const std::vector<std::string>& command, std::int32_t holds);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  std::int32_t load(Word word);
  void store(Word word, std::int32_t value);
  Status storeCommand(const Words& words, const std::string& payload);
  Reply loadReply() const { return mailbox_->loadReply(); }
  // Whether it will do nothing more until its parent does something.
  bool isQuiet();
  void kill();
  void orphan();

 private:
  std::int32_t reap();

  MappedMailbox mailbox_;
  Fd lifeline_;
  pid_t pid_ = 0;
  std::int32_t exit_ = Exit::running;
  bool dying_ = false;
};

}  // namespace stuntrig::chip
