#include "sandbox/mounts.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>

namespace stuntrig::sandbox {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPrivateFolders[] = {"/tmp", "/var/tmp", "/dev"};
constexpr const char* kPrivateOptions = "mode=1777,size=256m,nr_inodes=65536";
constexpr const char* kDevices[] = {"/dev/null", "/dev/zero", "/dev/full", "/dev/random",
                                    "/dev/urandom"};

// From linux/mount.h, which clashes with sys/mount.h before glibc 2.37.
constexpr unsigned kRecursive = 0x8000;
constexpr uint64_t kReadOnly = 0x1;
constexpr uint64_t kNoDevices = 0x4;

void changeMounts(const char* path, uint64_t set, uint64_t clear) {
  const uint64_t attributes[] = {set, clear, MS_PRIVATE, 0};
  check(syscall(SYS_mount_setattr, AT_FDCWD, path, kRecursive, attributes, sizeof attributes),
        "mount_setattr");
}

bool willBeHidden(const std::string& path) {
  return std::any_of(std::begin(kPrivateFolders), std::end(kPrivateFolders),
                     [&](const char* folder) { return isWithin(path, folder); });
}

bool isPrivateRoot(const std::string& path) {
  return path == "/dev/shm" ||
         std::count(std::begin(kPrivateFolders), std::end(kPrivateFolders), path) > 0;
}

// Sorted, so that a folder is put back before anything within it.
using Kept = std::map<std::string, Fd>;

void keep(Kept& kept, const std::string& path) {
  if (!willBeHidden(path) || path == "/dev") return;
  if (isPrivateRoot(path)) {
    for (const std::string& name : listFolder(path)) keep(kept, path + "/" + name);
  } else if (Fd source(open(path.c_str(), O_PATH | O_CLOEXEC)); source) {
    kept[path] = std::move(source);
  }
}

// A bind mount is read-only because its source is.
void putBack(const std::string& path, const Fd& source) {
  if (access(path.c_str(), F_OK) == 0) return;
  const std::string from = "/proc/self/fd/" + std::to_string(source.get());
  const bool isFolder = fs::is_directory(from);
  fs::create_directories(isFolder ? fs::path(path) : fs::path(path).parent_path());
  if (!isFolder) check(mknod(path.c_str(), S_IFREG | 0600, 0), "create " + path);
  // ENOENT: someone outside has deleted it since.
  if (mount(from.c_str(), path.c_str(), nullptr, MS_BIND | MS_REC, nullptr) < 0 &&
      errno != ENOENT) {
    check(-1, "bind " + path);
  }
}

void furnishDev() {
  // In a sticky folder, the kernel refuses `>/dev/null` to anyone but the node's owner.
  check(chmod("/dev", 0755), "chmod /dev");
  for (const char* device : kDevices) changeMounts(device, 0, kNoDevices);
  fs::create_directory("/dev/shm");
  fs::create_symlink("/proc/self/fd", "/dev/fd");
  fs::create_symlink("/proc/self/fd/0", "/dev/stdin");
  fs::create_symlink("/proc/self/fd/1", "/dev/stdout");
  fs::create_symlink("/proc/self/fd/2", "/dev/stderr");
}

// The kernel refuses a new /proc that treats access times differently from the old one.
unsigned long accessTimeFlagsOfProc() {
  struct statvfs status;
  check(statvfs("/proc", &status), "statvfs /proc");
  unsigned long flags = MS_STRICTATIME;
  if (status.f_flag & ST_RELATIME) flags = MS_RELATIME;
  if (status.f_flag & ST_NOATIME) flags = MS_NOATIME;
  if (status.f_flag & ST_NODIRATIME) flags |= MS_NODIRATIME;
  return flags;
}

}  // namespace

std::set<dev_t> mountPrivateFolders(std::vector<std::string> readable) {
  changeMounts("/", kReadOnly | kNoDevices, 0);

  const std::string workingFolder = fs::current_path();
  readable.push_back(workingFolder);
  readable.insert(readable.end(), std::begin(kDevices), std::end(kDevices));
  Kept kept;
  for (const std::string& path : readable) keep(kept, path);

  std::set<dev_t> devices;
  for (const char* folder : kPrivateFolders) {
    if (!fs::is_directory(fs::symlink_status(folder))) continue;
    check(mount("tmpfs", folder, "tmpfs", MS_NOSUID | MS_NODEV, kPrivateOptions),
          std::string("mount ") + folder);
    struct stat status;
    check(stat(folder, &status), "stat");
    devices.insert(status.st_dev);
  }
  for (const auto& [path, source] : kept) putBack(path, source);
  furnishDev();
  // If the user may not walk to it, it stays the working folder all the same, and is read-only.
  if (chdir(workingFolder.c_str()) < 0 && errno != EACCES) check(-1, "chdir " + workingFolder);
  return devices;
}

Fd mountProc(const CoverCopies& covers) {
  const unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOEXEC | accessTimeFlagsOfProc();
  check(mount("proc", "/proc", "proc", flags, nullptr), "mount /proc");
  Fd writable(check(open("/proc", O_PATH | O_CLOEXEC), "open /proc"));
  // In a user namespace of its own, a program would have capabilities again and could mount.
  writeSetting("/proc/sys/user/max_user_namespaces", "0");
  check(umount2("/proc", MNT_DETACH), "unmount /proc");
  // Root needs no capability to write the machine's /proc/sys or /proc/sysrq-trigger.
  check(mount("proc", "/proc", "proc", flags | MS_RDONLY, nullptr), "mount /proc");
  for (const auto& [path, copy] : covers) {
    if (restoreCover(path, copy)) changeMounts(path.c_str(), kReadOnly | kNoDevices, 0);
  }
  return writable;
}

}  // namespace stuntrig::sandbox
