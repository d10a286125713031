#pragma once

#include <fcntl.h>

#include "sandbox/system.h"

namespace stuntrig::sandbox {

// Takes all that programs print, so that none blocks, and keeps the end of it.
class Output {
 public:
  Output() { check(fcntl(pipe_.read.get(), F_SETFL, O_NONBLOCK), "fcntl"); }

  int source() const { return pipe_.read.get(); }
  int sink() const { return pipe_.write.get(); }
  const std::string& text() const { return text_; }
  void forget() { text_.clear(); }

  // One read, which empties a pipe of the usual size, so that a flood cannot hold up the caller.
  void drain() {
    char buffer[kKeptBytes];
    const ssize_t size = read(source(), buffer, sizeof buffer);
    if (size > 0) text_.append(buffer, static_cast<size_t>(size));
    if (text_.size() > kKeptBytes) text_.erase(0, text_.size() - kKeptBytes);
  }

 private:
  static constexpr size_t kKeptBytes = 65536;

  Pipe pipe_;
  std::string text_;
};

}  // namespace stuntrig::sandbox
