// stuntrig-decoy: a process that does nothing under a borrowed command line, and reports each
// signal before it acts on it. It never reads its arguments.
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "sandbox/decoy_wire.h"

namespace {

namespace wire = stuntrig::sandbox::wire;
using wire::kChannel;
using wire::Kind;

struct State {
  int signals = -1;
  int termTimer = -1;
  bool ignoresAll = false;
  bool ignoresTerm = false;
  int64_t termDelayMs = 0;
  bool isExiting = false;
} state;

void takeDefaultAction(int number) {
  if (number == SIGCHLD || number == SIGCONT || number == SIGURG || number == SIGWINCH) return;
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  raise(number);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

void onTerm() {
  if (state.ignoresTerm || state.isExiting) return;
  if (state.termDelayMs == 0) return takeDefaultAction(SIGTERM);
  state.isExiting = true;
  const itimerspec delay{{}, {state.termDelayMs / 1000, state.termDelayMs % 1000 * 1'000'000}};
  state.termTimer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
  timerfd_settime(state.termTimer, 0, &delay, nullptr);
}

void drainSignals() {
  for (signalfd_siginfo info; read(state.signals, &info, sizeof info) > 0;) {
    const int number = static_cast<int>(info.ssi_signo);
    const bool isFromKernel = info.ssi_code > 0;
    if (number == SIGCHLD && isFromKernel) continue;
    wire::send(kChannel, {Kind::kSignal, number});
    if (state.ignoresAll) continue;
    number == SIGTERM ? onTerm() : takeDefaultAction(number);
  }
}

int64_t resultOf(long returned) { return returned < 0 ? -errno : returned; }

int64_t spawn(int channel) {
  const int64_t child = resultOf(fork());
  if (child == 0) wire::awaitLaunch(channel);
  close(channel);
  return child;
}

int64_t holdMemory(size_t bytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED ? -errno : 0;
}

void* serve(void*);

int64_t endMainThread() {
  pthread_t heir;
  if (const int error = pthread_create(&heir, nullptr, serve, nullptr)) return -error;
  wire::send(kChannel, {Kind::kDone, 0});
  return syscall(SYS_exit, 0);
}

int64_t perform(wire::Message request, int descriptor) {
  switch (request.kind) {
    case Kind::kJoinGroup:
      return resultOf(setpgid(0, static_cast<pid_t>(request.value)));
    case Kind::kLeadSession:
      return resultOf(setsid());
    case Kind::kAdoptOrphans:
      return resultOf(prctl(PR_SET_CHILD_SUBREAPER, 1));
    case Kind::kIgnoreAll:
      state.ignoresAll = true;
      return 0;
    case Kind::kKill:
      return resultOf(
          kill(static_cast<pid_t>(request.value >> 32), static_cast<int>(request.value)));
    case Kind::kExec:
      wire::send(kChannel, {Kind::kDone, 0});
      wire::awaitLaunch(kChannel);
    case Kind::kIgnoreTerm:
      state.ignoresTerm = true;
      return 0;
    case Kind::kDelayTerm:
      state.termDelayMs = request.value;
      return 0;
    case Kind::kHoldMemory:
      return holdMemory(static_cast<size_t>(request.value));
    case Kind::kEndMainThread:
      return endMainThread();
    case Kind::kSpawn:
      return spawn(descriptor);
    case Kind::kReap:
      return resultOf(waitpid(static_cast<pid_t>(request.value), nullptr, WNOHANG));
    case Kind::kExit:
      _exit(static_cast<int>(request.value));
    default:  // kPing, and kHoldFile, whose descriptor simply stays open
      return 0;
  }
}

void* serve(void*) {
  for (;;) {
    pollfd sources[] = {
        {kChannel, POLLIN, 0}, {state.termTimer, POLLIN, 0}, {state.signals, POLLIN, 0}};
    poll(sources, 3, -1);
    // First, so that an answer vouches for every signal sent before the request.
    drainSignals();
    if (sources[1].revents) takeDefaultAction(SIGTERM);
    if (!sources[0].revents) continue;
    wire::Message request{};
    int descriptor;
    if (!wire::receive(kChannel, request, descriptor)) _exit(0);
    wire::send(kChannel, {Kind::kDone, perform(request, descriptor)});
  }
}

}  // namespace

int main() {
  sigset_t all;
  sigfillset(&all);
  state.signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
  if (!wire::send(kChannel, {Kind::kDone, resultOf(state.signals)})) return 1;
  serve(nullptr);
}
