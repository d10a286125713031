#include "sandbox/remedy.h"

#include "sandbox/system.h"

namespace stuntrig::sandbox {
namespace {

constexpr const char* kContainerRemedy =
    "In Docker, start the container with `--security-opt seccomp=unconfined --security-opt "
    "apparmor=unconfined --security-opt systempaths=unconfined`.";

bool isSet(const std::string& setting, const std::string& value) {
  return readFile("/proc/sys/" + setting) == value + "\n";
}

std::string diagnose(int error) {
  if (error == ENOSPC) {
    return "A limit on namespaces is zero or used up. Raise it: `sudo sysctl -w "
           "user.max_user_namespaces=15000`, and likewise the other user.max_*_namespaces.";
  }
  if (error == ENOSYS) return std::string("It needs Linux 5.12 or later. ") + kContainerRemedy;
  if (error == EINVAL) return "The kernel may be built without user, PID or network namespaces.";
  if (error != EPERM && error != EACCES) return "";
  if (isSet("kernel/unprivileged_userns_clone", "0")) {
    return "User namespaces are switched off. Allow them: `sudo sysctl -w "
           "kernel.unprivileged_userns_clone=1`.";
  }
  if (isSet("kernel/apparmor_restrict_unprivileged_userns", "1")) {
    return std::string(
               "AppArmor restricts user namespaces, as it does by default from Ubuntu 24.04. "
               "Allow them: `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`. ") +
           kContainerRemedy;
  }
  return std::string(
             "A seccomp profile, a security module, a chroot or a masked /proc blocks unprivileged "
             "user namespaces; `unshare -Urpf --mount-proc true` must succeed. ") +
         kContainerRemedy;
}

}  // namespace

std::string explainRefusal(const std::system_error& error) {
  const std::string remedy = diagnose(error.code().value());
  return std::string("The sandbox's namespaces cannot be set up here (") + error.what() + ")." +
         (remedy.empty() ? "" : " " + remedy);
}

}  // namespace stuntrig::sandbox
