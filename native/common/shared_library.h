#pragma once

#include <dlfcn.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace stuntrig {

// A vendor's library, opened at run time so that building needs none of its headers.
class SharedLibrary {
 public:
  // Such libraries start threads and register exit handlers, so they are never unmapped.
  explicit SharedLibrary(const std::string& path)
      : path_(path), handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) {
    if (!handle_) throw std::runtime_error(dlerror());
  }

  // A symbol that converts to whichever function pointer it initialises.
  struct Symbol {
    void* address;
    template <typename Result, typename... Args>
    using Function = Result (*)(Args...);
    template <typename Result, typename... Args>
    operator Function<Result, Args...>() const {
      return reinterpret_cast<Function<Result, Args...>>(address);
    }
  };

  // Its address is null if the library does not export it.
  Symbol optionalSymbol(const std::string& name) const {
    return {dlsym(handle_.get(), name.c_str())};
  }

  Symbol symbol(const std::string& name) const {
    const Symbol found = optionalSymbol(name);
    if (!found.address) throw std::runtime_error(path_ + " does not export " + name);
    return found;
  }

 private:
  struct Close {
    void operator()(void* handle) const { dlclose(handle); }
  };

  std::string path_;
  std::unique_ptr<void, Close> handle_;
};

}  // namespace stuntrig
