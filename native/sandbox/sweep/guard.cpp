#include "sandbox/sweep/guard.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

#include "sandbox/sweep/syscalls.h"

namespace stuntrig::sandbox {
namespace {

// Other families, such as vsock, ignore network namespaces. A local datagram socket can send to a
// path without connecting.
bool isContainedKind(int family, int type) {
  type &= ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (family == AF_UNIX) return type == SOCK_STREAM || type == SOCK_SEQPACKET;
  return family == AF_INET || family == AF_INET6 || family == AF_NETLINK;
}

// Empty for any other address. Abstract names belong to the network namespace.
std::string socketPath(Tracee thread, const Syscall& call) {
  sockaddr_un address{};
  thread.read(call.args[1], &address,
              std::min(sizeof address, static_cast<size_t>(call.intArg(2))));
  if (address.sun_family != AF_UNIX) return "";
  return {address.sun_path, strnlen(address.sun_path, sizeof address.sun_path)};
}

}  // namespace

Guard::Guard(const Containment& containment) : containment_(containment) {
  struct stat status;
  check(fstat(Pipe().read.get(), &status), "fstat");
  pipeDevice_ = status.st_dev;
}

bool Guard::leadsOutside(const std::string& path, mode_t type) const {
  struct stat status;
  return stat(path.c_str(), &status) == 0 && (status.st_mode & S_IFMT) == type &&
         status.st_dev != pipeDevice_ && !containment_.isPrivate(status.st_dev);
}

bool Guard::allows(const FileCall& call) const {
  return call.verb != "open" || !leadsOutside(call.base + "/" + call.path, S_IFIFO);
}

bool Guard::allows(Tracee thread, const Syscall& call) const {
  if (call.number == SYS_socket || call.number == SYS_socketpair) {
    return isContainedKind(call.intArg(0), call.intArg(1));
  }
  const std::string path = call.number == SYS_connect ? socketPath(thread, call) : "";
  if (path.empty()) return true;
  return !leadsOutside(path[0] == '/' ? path : procPath(thread.tid(), "cwd/" + path), S_IFSOCK);
}

}  // namespace stuntrig::sandbox
