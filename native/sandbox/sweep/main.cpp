// stuntrig-sweep: pid 1 of one sandbox. It reads a plan on standard input, since arguments would
// match the program's patterns, and writes the outcome as JSON.
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>

#include "sandbox/sweep/run.h"

namespace {

constexpr int kExitFailed = 2;
constexpr int kExitUnavailable = 3;

}  // namespace

int main() {
  using namespace stuntrig::sandbox;
  try {
    // A kernel that lacks this call is refused below, with the remedy.
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
    prctl(PR_SET_NAME, "init");
    signal(SIGCHLD, SIG_DFL);
    const Plan plan = parsePlan(readAll(STDIN_FILENO));
    const Containment containment(plan.readable);
    writeAll(STDOUT_FILENO, toJson(Run(containment, plan).perform()));
    return 0;
  } catch (const Unavailable& error) {
    writeAll(STDERR_FILENO, error.what());
    return kExitUnavailable;
  } catch (const std::exception& error) {
    writeAll(STDERR_FILENO, error.what());
    return kExitFailed;
  }
}
