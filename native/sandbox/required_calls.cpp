#include "sandbox/required_calls.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "sandbox/containment.h"
#include "sandbox/remedy.h"

namespace stuntrig::sandbox {
namespace {

bool getsThrough(const RequiredCall& call) {
  const auto [a, b, c, d, e, f] = call.invalidArguments;
  if (syscall(call.number, a, b, c, d, e, f) >= 0) return true;
  return errno != ENOSYS && errno != EPERM && errno != EACCES;
}

// A seccomp filter may kill the process that makes the call, so a child makes it.
bool getsThroughFilter(const RequiredCall& call) {
  const pid_t child = fork();
  if (child < 0) return getsThrough(call);
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    _exit(getsThrough(call) ? 0 : 1);
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status == 0;
}

}  // namespace

void requireCalls(std::initializer_list<RequiredCall> calls) {
  const bool isFiltered = prctl(PR_GET_SECCOMP) > 0;
  for (const RequiredCall& call : calls) {
    if (isFiltered ? getsThroughFilter(call) : getsThrough(call)) continue;
    throw Unavailable(explainBlockedCall(call.name, isFiltered));
  }
}

}  // namespace stuntrig::sandbox
