#include "sandbox/sweep/tracer.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "sandbox/remedy.h"
#include "sandbox/sweep/filter.h"

namespace stuntrig::sandbox {
namespace {

constexpr long kOptions = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
                          PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                          PTRACE_O_EXITKILL;
constexpr int kReturnStop = SIGTRAP | 0x80;
// Tracees always match a wait. This flag leaves out the other children, whose zombies must stay.
constexpr int kTraceesOnly = static_cast<int>(__WCLONE);

void execute(const Launch& launch, int failureFd) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  check(setpgid(0, 0), "setpgid");
  const Fd null(check(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
  check(dup2(null.get(), STDIN_FILENO), "dup2");
  check(dup2(launch.output, STDOUT_FILENO), "dup2");
  check(dup2(launch.output, STDERR_FILENO), "dup2");
  for (const std::string& setting : launch.environment) putenv(const_cast<char*>(setting.c_str()));
  dropPrivileges();
  installFilter();
  const std::vector<char*> argv = execArray(launch.argv);
  std::string failure = "Cannot run " + launch.argv[0] + ": ";
  failure.reserve(failure.size() + 128);
  // Last, because under AddressSanitizer this process is over any limit and can allocate no more.
  if (launch.memoryMb > 0) {
    rlimit limit{};
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_max = std::min(limit.rlim_cur, static_cast<rlim_t>(launch.memoryMb) << 20);
    limit.rlim_cur = limit.rlim_max;
    check(setrlimit(RLIMIT_DATA, &limit), "setrlimit");
  }
  execvp(argv[0], argv.data());
  writeAll(failureFd, failure += std::strerror(errno));
}

unsigned long eventMessage(pid_t tid) {
  unsigned long message = 0;
  ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
  return message;
}

}  // namespace

Tracer::Tracer(const Containment& containment, Listener& listener)
    : containment_(containment), listener_(listener) {
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child, nullptr);
  childSignals_ = Fd(check(signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC), "signalfd"));
}

pid_t Tracer::start(const Launch& launch) {
  Pipe attached;
  Pipe failure;
  const pid_t pid = containment_.forkAt(0);
  if (pid == 0) {
    attached.write = Fd();
    try {
      if (!readAll(attached.read.get()).empty()) execute(launch, failure.write.get());
    } catch (const std::exception& error) {
      writeAll(failure.write.get(), error.what());
    }
    _exit(127);
  }
  if (ptrace(PTRACE_SEIZE, pid, 0, kOptions) < 0) {
    throw Unavailable(explainTraceRefusal(errno));
  }
  threads_[pid].owner = launch.owner;
  writeAll(attached.write.get(), "go");
  attached.write = Fd();
  failure.write = Fd();
  // No watched call comes before the exec, which closes the pipe, so this cannot wait on a stop.
  const std::string message = readAll(failure.read.get());
  if (!message.empty()) throw std::runtime_error(message + ".");
  return pid;
}

bool Tracer::collect(pid_t which, int flags) {
  int status = 0;
  const pid_t tid = waitpid(which, &status, flags);
  if (tid > 0) backlog_.push_back({tid, status});
  return tid > 0;
}

bool Tracer::handleNext() {
  if (backlog_.empty() && !collect(-1, WNOHANG | kTraceesOnly)) {
    signalfd_siginfo info;
    const bool wasSignalled = read(childSignals_.get(), &info, sizeof info) > 0;
    if (!wasSignalled || !collect(-1, WNOHANG | kTraceesOnly)) return false;
  }
  const auto [tid, status] = backlog_.front();
  backlog_.pop_front();
  if (WIFSTOPPED(status)) {
    handleStop(tid, status);
  } else if (threads_.erase(tid) > 0) {
    listener_.onExit(tid, status);
  }
  return true;
}

void Tracer::adopt(pid_t child, ThreadOwner owner) {
  // Its whole life may have been handled before its parent's news of its birth.
  siginfo_t info;
  const int flags = WEXITED | WNOHANG | WNOWAIT | kTraceesOnly;
  if (waitid(P_PID, static_cast<id_t>(child), &info, flags) == 0) threads_[child].owner = owner;
}

void Tracer::handleStop(pid_t tid, int status) {
  Thread& thread = threads_[tid];
  thread.isGroupStopped = false;
  const int signal = WSTOPSIG(status);
  auto request = PTRACE_CONT;
  long deliver = 0;
  switch (status >> 16) {
    case PTRACE_EVENT_SECCOMP:
      if (listener_.onCall(Tracee(tid), thread.owner)) request = PTRACE_SYSCALL;
      break;
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
    case PTRACE_EVENT_CLONE:
      adopt(static_cast<pid_t>(eventMessage(tid)), thread.owner);
      break;
    case PTRACE_EVENT_EXEC:
      // A thread that executes takes its leader's id, and the old one is never reported.
      if (const auto former = static_cast<pid_t>(eventMessage(tid)); former != tid) {
        backlog_.push_front({former, 0});
      }
      listener_.onExec(Tracee(tid));
      break;
    case PTRACE_EVENT_STOP:
      thread.isGroupStopped = signal != SIGTRAP;
      if (thread.isGroupStopped) request = PTRACE_LISTEN;
      break;
    default:
      if (signal == kReturnStop) {
        listener_.onReturn(Tracee(tid), thread.owner);
      } else {
        listener_.onSignal(tid, signal);
        deliver = signal;
      }
  }
  ptrace(request, tid, 0, deliver);
}

// Empty if a thread is awake. Otherwise it changes whenever one has run.
std::optional<std::string> Tracer::sleepMarks() const {
  std::string marks;
  for (const auto& [tid, thread] : threads_) {
    const std::string status = readFile(procPath(tid, "status"));
    const char state = procField(status, "State").c_str()[0];
    if (state != 'S' && state != 'Z' && !(state == 't' && thread.isGroupStopped)) return {};
    // A thread is marked asleep before it has looked for what it waits for, and can be preempted
    // then.
    if (state == 'S' && readFile(procPath(tid, "syscall")).rfind("running", 0) == 0) return {};
    marks += state + procField(status, "voluntary_ctxt_switches");
  }
  return marks;
}

bool Tracer::isIdle() {
  // One pass is not enough: a thread late in it may wake an early one and then fall asleep.
  const std::optional<std::string> marks = sleepMarks();
  return marks && marks == sleepMarks() && backlog_.empty() && !collect(-1, WNOHANG | kTraceesOnly);
}

std::vector<pid_t> Tracer::threadIds() const {
  std::vector<pid_t> ids;
  for (const auto& [tid, thread] : threads_) ids.push_back(tid);
  return ids;
}

bool Tracer::has(ThreadOwner owner) const {
  return std::any_of(threads_.begin(), threads_.end(),
                     [&](const auto& each) { return each.second.owner == owner; });
}

void Tracer::endGroup(pid_t leader) {
  kill(-leader, SIGKILL);
  while (collect(-leader, __WALL)) continue;
}

void Tracer::reapOrphans(const std::function<bool(pid_t)>& isSpared) {
  for (const std::string& name : listFolder("/proc")) {
    const std::optional<pid_t> pid = parsePid(name);
    if (pid && threads_.count(*pid) == 0 && !isSpared(*pid)) collect(*pid, WNOHANG);
  }
}

}  // namespace stuntrig::sandbox
