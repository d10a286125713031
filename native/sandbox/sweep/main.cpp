// stuntrig-sweep: pid 1 of one sandbox. It reads its config on standard input, since arguments
// would match the program's patterns, and writes the result as JSON.
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <csignal>

#include "sandbox/required_calls.h"
#include "sandbox/sweep/run.h"

namespace {

constexpr int kExitFailed = 2;
constexpr int kExitUnavailable = 3;

}  // namespace

int main() {
  using namespace stuntrig::sandbox;
  try {
    prctl(PR_SET_NAME, "init");
    signal(SIGCHLD, SIG_DFL);
    closeFrom(STDERR_FILENO + 1);
    const RunConfig config = parseConfig(readAll(STDIN_FILENO));
    requireCalls({{"ptrace", SYS_ptrace, {PTRACE_SEIZE}},
                  {"seccomp", SYS_seccomp, {-1}},
                  {"process_vm_readv", SYS_process_vm_readv, {0, 0, 0, 0, 0, -1}},
                  {"process_vm_writev", SYS_process_vm_writev, {0, 0, 0, 0, 0, -1}}});
    const Containment containment(config.readable);
    writeAll(STDOUT_FILENO, toJson(Run(containment, config).perform()));
    return 0;
  } catch (const Unavailable& error) {
    writeAll(STDERR_FILENO, error.what());
    return kExitUnavailable;
  } catch (const std::exception& error) {
    writeAll(STDERR_FILENO, error.what());
    return kExitFailed;
  }
}
