#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace stuntrig::transfer {

// Environment variables by name. One without a value is unset.
using Variables = std::map<std::string, std::optional<std::string>>;

// Gives the process these variables for as long as it lives, then puts back what was there.
// Every thread shares the environment, so a variable that already has its value is not written,
// and only one of these exists at a time.
class ScopedEnvironment {
 public:
  explicit ScopedEnvironment(const Variables& variables);
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ScopedEnvironment& operator=(const ScopedEnvironment&) = delete;
  ~ScopedEnvironment();

 private:
  const std::lock_guard<std::mutex> lock_;
  Variables replaced_;
};

}  // namespace stuntrig::transfer
