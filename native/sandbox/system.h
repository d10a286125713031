// Thin wrappers over the system calls that the whole folder uses.
#pragma once

#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "common/fd.h"

// So that the addon still builds against headers from before Linux 5.12.
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_open_tree
#define SYS_open_tree 428
#endif
#ifndef SYS_move_mount
#define SYS_move_mount 429
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_mount_setattr
#define SYS_mount_setattr 442
#endif

namespace stuntrig::sandbox {

constexpr int64_t kNsPerMs = 1'000'000;
constexpr int64_t kNsPerSecond = 1'000'000'000;

// Gives back `result`, or throws errno if it is negative.
template <typename Result>
Result check(Result result, std::string_view what) {
  if (result >= 0) return result;
  const int error = errno;
  throw std::system_error(error, std::generic_category(), std::string(what));
}

struct Pipe {
  Pipe();
  Fd read;
  Fd write;
};

std::string readAll(int fd);
void writeAll(int fd, std::string_view bytes);
void writeSetting(const std::string& path, std::string_view value);
// Both are empty if there is no such file, which in /proc can happen at any moment.
std::string readFile(const std::string& path);
std::string readLink(const std::string& path);
std::vector<std::string> listFolder(const std::string& path);
std::vector<std::string> split(std::string_view text, char separator);
bool isWithin(std::string_view path, std::string_view folder);
// The folder of the running executable.
std::string ownFolder();

// "/proc/PID/ENTRY"
std::string procPath(pid_t pid, std::string_view entry);
// The value of `name` in a file of "Name:\tvalue" lines, such as /proc/PID/status.
std::string procField(const std::string& text, std::string_view name);
// /proc/PID/stat, indexed as in proc(5): [1] is the pid, [3] the state. Empty if it is gone.
std::vector<std::string> statFields(pid_t pid);
std::optional<pid_t> parsePid(std::string_view text);

// The null-terminated array that exec takes. It points into `strings`.
std::vector<char*> execArray(const std::vector<std::string>& strings);

}  // namespace stuntrig::sandbox
