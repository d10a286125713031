// The child process: stuntrig-chip DRIVER DEVICE STICKY FATE. Only ChildProcess starts it.
#include <sys/prctl.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <optional>
#include <thread>

#include "chip/mailbox.h"
#include "chip/worker.h"

namespace stuntrig::chip {
namespace {

constexpr int kUsageExit = 2;

// A thread, so that a child dies with its parent even while it hangs in a driver. The signal
// covers one that has been stopped; the pipe, a parent that died before the signal was asked for.
void dieWithParent() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::thread([] {
    char byte;
    while (read(kLifelineDescriptor, &byte, 1) < 0 && errno == EINTR) {
    }
    _exit(Exit::orphaned);
  }).detach();
}

// Unlike a real crash, it leaves no core file.
void crash() { raise(SIGKILL); }

class Server {
 public:
  Server(Mailbox& mailbox, bool sticky) : mailbox_(mailbox), sticky_(sticky) {}

  int run(const std::string& driver, std::int64_t device, Injection injection) {
    pauseAt(Step::init);
    if (injection == Injection::crashes) crash();
    const Reply started = replyTo([&] {
      if (injection == Injection::fails) return Reply::injected(Status::device);
      worker_.emplace(Driver(driver)).init(device);
      return Reply{};
    });
    if (started.failed()) {
      answer(started, State::INIT_FAILED);
    } else {
      storeState(State::INIT_READY);
      serve();
    }
    pauseAt(Step::exit);
    return started.failed() ? Exit::initFailed : Exit::clean;
  }

 private:
  void serve() {
    for (;;) {
      const std::uint32_t rung = mailbox_.doorbell;
      pauseAt(Step::loadState);
      const State seen = mailbox_.state;
      // A hold that was set before a store must keep the child from seeing that store.
      if (isHeld(Step::loadState)) continue;
      if (seen == State::SHUTDOWN) return;
      const bool isTask = seen == State::TASK_READY;
      if (!isTask && seen != State::CONTROL_REQUEST && !mustStop()) {
        mailbox_.sleep(rung);
        continue;
      }
      if (sticky_) pauseAt(Step::loadShutdown);
      if (mustStop()) return;
      pauseAt(Step::execute);
      answer(replyTo([&] { return execute(isTask); }),
             isTask ? State::TASK_DONE : State::CONTROL_DONE);
    }
  }

  Reply execute(bool isTask) {
    const Request command(mailbox_.command.load(), mailbox_.payload.load());
    const Op op = command.op;
    const bool fails = command.injection == Injection::fails;
    if (command.injection == Injection::crashes) crash();
    if (op < Op::register_ || op > Op::reset || isTask != (op == Op::run)) {
      return {Status::badArgument};
    }
    if (op == Op::copyFrom && command.size > Limit::mailboxBytes) return {Status::tooLarge};
    if (fails && !isTask && op != Op::register_) {
      return Reply::injected(op == Op::malloc ? Status::outOfMemory : Status::device);
    }
    Reply reply = worker_->execute(command);
    if (reply.failed()) return reply;
    if (isTask) return wait(reply.value);
    // A registration fails late, when it has its slot.
    return fails ? Reply::injected(Status::device) : reply;
  }

  Reply wait(std::int64_t run) {
    using std::chrono::microseconds;
    for (microseconds pause(20);; pause = std::min(2 * pause, microseconds(1000))) {
      Reply reply = worker_->poll(run);
      if (reply.status != Status::pending) return reply;
      std::this_thread::sleep_for(pause);
    }
  }

  void answer(const Reply& reply, State state) {
    pauseAt(Step::storeResult);
    mailbox_.storeReply(reply);
    storeState(state);
  }

  void storeState(State state) {
    pauseAt(Step::storeState);
    mailbox_.storeState(state);
  }

  bool mustStop() const { return sticky_ && mailbox_.shutdown != 0; }
  bool isHeld(Step step) const { return (mailbox_.holds & (1 << static_cast<int>(step))) != 0; }

  // The parent clears `heldAt` as it lifts the hold, so it never reads a stale one.
  void pauseAt(Step step) {
    if (!isHeld(step)) return;
    mailbox_.heldAt = static_cast<std::int32_t>(step);
    for (;;) {
      const std::uint32_t rung = mailbox_.doorbell;
      if (mailbox_.heldAt == kNone || !isHeld(step)) break;
      mailbox_.sleep(rung);
    }
    mailbox_.heldAt = kNone;
  }

  Mailbox& mailbox_;
  const bool sticky_;
  std::optional<Worker> worker_;
};

}  // namespace
}  // namespace stuntrig::chip

int main(int argc, char** argv) try {
  using namespace stuntrig::chip;
  if (argc != 5) throw std::runtime_error("this program is started by the chips backend");
  const MappedMailbox mailbox = mapMailbox(kMailboxDescriptor);
  dieWithParent();
  Server server(*mailbox, std::stoi(argv[3]) != 0);
  return server.run(argv[1], std::stoll(argv[2]), Injection{std::stoll(argv[4])});
} catch (const std::exception& error) {
  std::fprintf(stderr, "stuntrig-chip: %s\n", error.what());
  return stuntrig::chip::kUsageExit;
}
