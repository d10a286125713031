#include "sandbox/proof.h"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

#include <csignal>

#include "sandbox/containment.h"

namespace stuntrig::sandbox {
namespace {

void require(bool holds, const std::string& otherwise) {
  if (holds) return;
  throw Unavailable(
      "The sandbox could not prove that it is contained, so nothing was run: " + otherwise + ".");
}

void proveAlone() {
  require(getpid() == 1, "its supervisor is not pid 1");
  require(getsid(0) == 1 && getpgrp() == 1, "it shares a session with processes outside");
  for (const std::string& name : listFolder("/proc")) {
    require(parsePid(name).value_or(1) == 1, "/proc shows process " + name);
  }
  require(kill(-1, 0) < 0 && errno == ESRCH, "a signal to pid -1 would reach another process");
}

void proveReadOnly(const std::set<dev_t>& privateDevices) {
  std::set<std::string> allowed;
  for (const dev_t device : privateDevices) {
    allowed.insert(std::to_string(major(device)) + ":" + std::to_string(minor(device)));
  }
  const std::vector<std::string> mounts = split(readFile("/proc/self/mountinfo"), '\n');
  require(!mounts.empty(), "its mounts cannot be listed");
  enum { kDevice = 2, kMountPoint = 4, kOptions = 5 };
  for (const std::string& line : mounts) {
    const std::vector<std::string> fields = split(line, ' ');
    require(fields.at(kOptions).rfind("ro", 0) == 0 || allowed.count(fields.at(kDevice)) > 0,
            fields.at(kMountPoint) + " can be written");
  }
}

// Some kernels give each namespace tunnel interfaces, which are down and have no address.
void proveOffline() {
  const Fd any(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq addresses[2]{};
  ifconf list{};
  list.ifc_len = sizeof addresses;
  list.ifc_req = addresses;
  require(ioctl(any.get(), SIOCGIFCONF, &list) == 0, "its interfaces cannot be listed");
  for (const ifreq& address : addresses) {
    const std::string name = address.ifr_name;
    require(name.empty() || name == "lo", "it has the network interface " + name);
  }
}

}  // namespace

Namespaces currentNamespaces() {
  Namespaces namespaces;
  for (const std::string name : {"user", "pid", "mnt", "net", "ipc"}) {
    namespaces[name] = readLink("/proc/self/ns/" + name);
  }
  return namespaces;
}

void proveContained(const Namespaces& outside, const std::set<dev_t>& privateDevices) {
  for (const auto& [name, identity] : currentNamespaces()) {
    require(!identity.empty() && identity != outside.at(name),
            "it shares its caller's " + name + " namespace");
  }
  proveAlone();
  proveReadOnly(privateDevices);
  proveOffline();
}

}  // namespace stuntrig::sandbox
