#include "sandbox/covers.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <algorithm>
#include <set>
#include <utility>

#include "sandbox/system.h"

namespace stuntrig::sandbox {
namespace {

// From linux/mount.h, which clashes with sys/mount.h before glibc 2.37.
constexpr unsigned kCloneTree = 0x1 | 0x8000;  // OPEN_TREE_CLONE | AT_RECURSIVE
constexpr unsigned kMoveDescriptor = 0x4;      // MOVE_MOUNT_F_EMPTY_PATH

// The kernel keeps these folders empty to be mounted on, so a mount there hides nothing.
constexpr const char* kMountPoints[] = {"/proc/sys/fs/binfmt_misc", "/proc/fs/nfsd"};

}  // namespace

std::vector<std::string> listCovers() {
  std::set<std::string> mounted;
  for (const std::string& line : split(readFile("/proc/self/mountinfo"), '\n')) {
    const std::string path = split(line, ' ').at(4);
    if (path != "/proc" && isWithin(path, "/proc")) mounted.insert(path);
  }
  for (const char* path : kMountPoints) mounted.erase(path);
  std::vector<std::string> paths;
  for (const std::string& path : mounted) {
    const auto holdsIt = [&](const std::string& outer) { return isWithin(path, outer); };
    if (std::none_of(paths.begin(), paths.end(), holdsIt)) paths.push_back(path);
  }
  return paths;
}

CoverCopies liftCovers(const std::vector<std::string>& paths) {
  if (paths.empty() || unshare(CLONE_NEWNS) < 0) return {};
  // Otherwise the mount below would spread to the caller's namespace.
  if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) < 0) return {};
  CoverCopies copies;
  for (const std::string& path : paths) {
    // The sandbox's processes are not the ones that these numbers name outside.
    if (parsePid(split(path, '/').at(2))) continue;
    Fd copy(
        static_cast<int>(syscall(SYS_open_tree, AT_FDCWD, path.c_str(), kCloneTree | O_CLOEXEC)));
    if (copy) {
      copies[path] = std::move(copy);
    } else if (errno != ENOENT) {
      return {};
    }
  }
  // A bind mount that is not recursive leaves the covers behind.
  if (mount("/proc", "/proc", nullptr, MS_BIND, nullptr) < 0) return {};
  return copies;
}

bool restoreCover(const std::string& path, const Fd& copy) {
  if (access(path.c_str(), F_OK) < 0 && errno == ENOENT) return false;
  check(syscall(SYS_move_mount, copy.get(), "", AT_FDCWD, path.c_str(), kMoveDescriptor),
        "cover " + path);
  return true;
}

}  // namespace stuntrig::sandbox
