#include "transfer/environment.h"

#include <cstdlib>

namespace stuntrig::transfer {
namespace {

std::mutex environmentMutex;

std::optional<std::string> readVariable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (!value) return std::nullopt;
  return value;
}

void writeVariable(const std::string& name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name.c_str(), value->c_str(), 1);
  } else {
    unsetenv(name.c_str());
  }
}

}  // namespace

ScopedEnvironment::ScopedEnvironment(const Variables& variables) : lock_(environmentMutex) {
  for (const auto& [name, value] : variables) {
    const std::optional<std::string> old = readVariable(name);
    if (old == value) continue;
    replaced_.emplace(name, old);
    writeVariable(name, value);
  }
}

ScopedEnvironment::~ScopedEnvironment() {
  for (const auto& [name, value] : replaced_) writeVariable(name, value);
}

}  // namespace stuntrig::transfer
