#include "chip/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <new>
#include <thread>

namespace stuntrig::chip {
namespace {

constexpr int kReapLimitMs = 2000;

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

// Moves it out of the way of the numbers that the child's copies will have.
Fd raised(const Fd& descriptor) {
  return Fd(checked(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, kLifelineDescriptor + 1), "fcntl"));
}

// A child that is forked without an exec hangs in an OpenCL that its parent has initialised.
class Spawner {
 public:
  Spawner() {
    posix_spawn_file_actions_init(&actions_);
    posix_spawnattr_init(&attributes_);
    // Node blocks and ignores signals, and an exec would pass that on.
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes_, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes_, &signals);
    posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  Spawner(const Spawner&) = delete;
  Spawner& operator=(const Spawner&) = delete;
  ~Spawner() {
    posix_spawn_file_actions_destroy(&actions_);
    posix_spawnattr_destroy(&attributes_);
  }

  pid_t spawn(std::vector<std::string> command, const Fd& mailbox, const Fd& lifeline) {
    require(posix_spawn_file_actions_adddup2(&actions_, mailbox.get(), kMailboxDescriptor));
    require(posix_spawn_file_actions_adddup2(&actions_, lifeline.get(), kLifelineDescriptor));
    std::vector<char*> argv;
    for (std::string& word : command) argv.push_back(word.data());
    argv.push_back(nullptr);
    pid_t pid;
    require(
        posix_spawn(&pid, command.at(0).c_str(), &actions_, &attributes_, argv.data(), environ));
    return pid;
  }

 private:
  static void require(int error) {
    if (error != 0) throw std::system_error(error, std::generic_category(), "posix_spawn");
  }

  posix_spawn_file_actions_t actions_;
  posix_spawnattr_t attributes_;
};

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command, std::int32_t holds) {
  const Fd memory(checked(memfd_create("stuntrig-mailbox", MFD_CLOEXEC), "memfd_create"));
  checked(ftruncate(memory.get(), sizeof(Mailbox)), "ftruncate");
  mailbox_ = mapMailbox(memory.get());
  new (mailbox_.get()) Mailbox;
  mailbox_->holds = holds;

  int ends[2];
  checked(pipe2(ends, O_CLOEXEC), "pipe2");
  const Fd childsEnd(ends[0]);
  lifeline_ = Fd(ends[1]);
  pid_ = Spawner().spawn(command, raised(memory), raised(childsEnd));
}

// The wait is bounded, because a process can be stuck in a device's kernel module.
ChildProcess::~ChildProcess() {
  kill();
  for (int waitedMs = 0; reap() == Exit::running && waitedMs < kReapLimitMs; ++waitedMs) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

std::int32_t ChildProcess::reap() {
  if (exit_ != Exit::running) return exit_;
  int status;
  const pid_t reaped = waitpid(pid_, &status, WNOHANG);
  if (reaped == pid_) exit_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  // Something else in this process has reaped it, and so has its status.
  if (reaped < 0 && errno == ECHILD) exit_ = Exit::killed;
  return exit_;
}

// Until it is reaped, its pid cannot be given to another process.
void ChildProcess::kill() {
  dying_ = true;
  if (reap() == Exit::running) ::kill(pid_, SIGKILL);
}

void ChildProcess::orphan() {
  dying_ = true;
  lifeline_ = Fd();
}

bool ChildProcess::isQuiet() {
  return reap() != Exit::running || (!dying_ && mailbox_->asleepAt == mailbox_->doorbell);
}

std::int32_t ChildProcess::load(Word word) {
  switch (word) {
    case Word::state:
      return static_cast<std::int32_t>(mailbox_->state.load());
    case Word::shutdown:
      return mailbox_->shutdown;
    case Word::error:
      return static_cast<std::int32_t>(mailbox_->error.load());
    case Word::holds:
      return mailbox_->holds;
    case Word::heldAt:
      return reap() == Exit::running ? mailbox_->heldAt.load() : kNone;
    case Word::erasedBy:
      return mailbox_->erasedBy;
    case Word::exit:
      return reap();
  }
  throw std::invalid_argument("there is no such word");
}

void ChildProcess::store(Word word, std::int32_t value) {
  switch (word) {
    case Word::state:
      mailbox_->storeState(State{value});
      break;
    case Word::shutdown:
      mailbox_->shutdown = value;
      break;
    case Word::error:
      mailbox_->error = Status{value};
      return;
    case Word::holds: {
      mailbox_->holds = value;
      std::int32_t step = mailbox_->heldAt;
      if (step != kNone && (value & (1 << step)) == 0) {
        mailbox_->heldAt.compare_exchange_strong(step, kNone);
      }
      break;
    }
    default:
      throw std::invalid_argument("that word cannot be stored");
  }
  mailbox_->ring();
}

Status ChildProcess::storeCommand(const Words& words, const std::string& payload) {
  if (words.size() > Request::kMostWords || payload.size() > Limit::mailboxBytes) {
    return Status::tooLarge;
  }
  mailbox_->command.store(words);
  mailbox_->payload.store(payload);
  return Status::ok;
}

}  // namespace stuntrig::chip
