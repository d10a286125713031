#include "sandbox/decoy.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <ctime>

namespace stuntrig::sandbox {
namespace {

using wire::Kind;

// Nothing can be polled for a stop, or for the exit of one thread.
constexpr int kLookAgainMs = 1;

bool isReadable(int fd, int timeoutMs) {
  pollfd source{fd, POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&source, 1, timeoutMs)) > 0;
}

char stateOf(pid_t thread) {
  const std::vector<std::string> fields = statFields(thread);
  return fields.empty() ? 'X' : fields[3][0];
}

}  // namespace

Decoy::Decoy(pid_t pid, Decoy* parent, Fd channel)
    : pid_(pid),
      parent_(parent),
      channel_(std::move(channel)),
      pidfd_(check(syscall(SYS_pidfd_open, pid, 0), "pidfd_open")) {}

bool Decoy::hasEnded() const { return waitStatus_ || isReadable(pidfd_.get(), 0); }

bool Decoy::isStopped() const {
  const std::vector<std::string> threads = listFolder(procPath(pid_, "task"));
  return std::any_of(threads.begin(), threads.end(),
                     [](const std::string& thread) { return stateOf(std::stoi(thread)) == 'T'; });
}

void Decoy::readChannel() {
  while (channel_ && isReadable(channel_.get(), 0)) {
    wire::Message message{};
    int none;
    if (!wire::receive(channel_.get(), message, none)) {
      channel_ = Fd();
    } else if (message.kind == Kind::kSignal) {
      lastSignal_ = static_cast<int>(message.value);
      signals_.push_back(lastSignal_);
    } else {
      unanswered_--;
      answer_ = message.value;
    }
  }
}

std::optional<int64_t> Decoy::awaitAnswer() {
  unanswered_++;
  for (;;) {
    pollfd sources[] = {{channel_.get(), POLLIN, 0}, {pidfd_.get(), POLLIN, 0}};
    const bool isQuiet = poll(sources, 2, kLookAgainMs) == 0;
    readChannel();
    if (unanswered_ == 0) return answer_;
    if (sources[1].revents || (isQuiet && isStopped())) return std::nullopt;
  }
}

std::optional<int64_t> Decoy::ask(wire::Message request, int descriptor) {
  // Requests must not pile up in the channel of one that stays stopped.
  if (waitStatus_ || (wasStopped_ && isStopped())) return std::nullopt;
  wire::send(channel_.get(), request, descriptor);
  return awaitAnswer();
}

int64_t Decoy::demand(wire::Message request, const std::string& what, int descriptor) {
  const int64_t answer = ask(request, descriptor).value_or(-ESRCH);
  if (answer >= 0) return answer;
  throw std::system_error(static_cast<int>(-answer), std::generic_category(), what);
}

void Decoy::noteEnd(bool isOwnDoing) {
  constexpr size_t kExitCodeField = 52;
  readChannel();
  const int status = std::stoi(statFields(pid_).at(kExitCodeField));
  waitStatus_ = status;
  channel_ = Fd();
  // It could not report a signal that cannot be blocked.
  const int fatal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (!isOwnDoing && fatal != 0 && fatal != SIGTERM && fatal != lastSignal_) {
    signals_.push_back(fatal);
  }
}

std::vector<int> Decoy::settle() {
  if (!waitStatus_) {
    const bool isRunning = ask({Kind::kPing, 0}).has_value();
    const bool stoppedItself =
        lastSignal_ == SIGTSTP || lastSignal_ == SIGTTIN || lastSignal_ == SIGTTOU;
    if (hasEnded()) {
      noteEnd(false);
    } else if (!isRunning && !wasStopped_ && !stoppedItself) {
      signals_.push_back(SIGSTOP);
    }
    wasStopped_ = !isRunning;
    // An orphaned group discards TSTP, which must not be taken for the cause of a later stop.
    if (isRunning) lastSignal_ = 0;
  }
  return std::exchange(signals_, {});
}

void Decoy::exit(int code) {
  if (hasEnded()) return;
  ask({Kind::kExit, code});
  if (!hasEnded()) kill(pid_, SIGKILL);
  isReadable(pidfd_.get(), -1);
  noteEnd(true);
}

void Decoy::stop() {
  if (hasEnded()) return;
  kill(pid_, SIGSTOP);
  while (!isStopped() && !isReadable(pidfd_.get(), kLookAgainMs)) continue;
  wasStopped_ = true;
}

void Decoy::ignoreTerm() { demand({Kind::kIgnoreTerm, 0}, "ignore TERM"); }

void Decoy::endMainThread() {
  demand({Kind::kEndMainThread, 0}, "end a decoy's main thread");
  while (stateOf(pid_) != 'Z') isReadable(pidfd_.get(), kLookAgainMs);
}

int Decoy::sendSignal(pid_t pid, int signal) {
  const int64_t both = pid * (int64_t{1} << 32) + static_cast<uint32_t>(signal);
  return static_cast<int>(ask({Kind::kKill, both}).value_or(-EIO));
}

bool Decoy::reap() {
  if (isReaped_ || !hasEnded()) return isReaped_;
  if (!waitStatus_) noteEnd(false);
  if (parent_) parent_->ask({Kind::kReap, pid_});
  // If that parent has ended, even just now, the zombie has passed to pid 1.
  waitpid(pid_, nullptr, WNOHANG);
  isReaped_ = syscall(SYS_pidfd_send_signal, pidfd_.get(), 0, nullptr, 0) < 0;
  if (isReaped_) pidfd_ = Fd();
  return isReaped_;
}

int64_t bootTimeNs() {
  timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * kNsPerSecond + now.tv_nsec;
}

void awaitTickAfter(int64_t bootTimeNs) {
  const int64_t tickNs = kNsPerSecond / sysconf(_SC_CLK_TCK);
  const int64_t nextNs = (bootTimeNs / tickNs + 1) * tickNs;
  const timespec next{nextNs / kNsPerSecond, nextNs % kNsPerSecond};
  while (clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &next, nullptr) == EINTR) continue;
}

}  // namespace stuntrig::sandbox
