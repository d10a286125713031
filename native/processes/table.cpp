// Birth, exit and reaping.
#include "processes/table.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>

#include "processes/pidfd.h"
#include "processes/protocol.h"

namespace stuntrig::processes {
namespace {

using sandbox::Decoy;

// Where Linux's own counter wraps to.
constexpr pid_t kFirstPid = 300;
constexpr size_t kParentField = 4;
constexpr useconds_t kLookAgainUs = 200;

enum Phase : int { kRunning, kStopped, kZombie, kGone };

sandbox::DecoySpec specOf(int traits, std::vector<std::string> argv) {
  sandbox::DecoySpec spec;
  spec.argv = std::move(argv);
  spec.group = traits & kLeadsGroup ? 0 : -1;
  spec.leadsSession = traits & kLeadsSession;
  spec.adoptsOrphans = traits & kSubreaper;
  spec.ignoresAll = traits & kCaller;
  spec.ignoresTerm = traits & kSurvivesTerm;
  return spec;
}

// The thread that serves a decoy: its main one, unless that has exited.
pid_t workingThread(pid_t pid) {
  for (const std::string& name : sandbox::listFolder(sandbox::procPath(pid, "task"))) {
    if (std::stoi(name) != pid) return std::stoi(name);
  }
  return pid;
}

Phase phaseOf(const Decoy* decoy) {
  if (!decoy) return kRunning;
  if (decoy->isReaped()) return kGone;
  if (decoy->hasEnded()) return kZombie;
  return sandbox::statFields(workingThread(decoy->pid())).at(3) == "T" ? kStopped : kRunning;
}

}  // namespace

Table::Table(const sandbox::Containment& containment)
    : containment_(containment), decoys_(containment), nextPid_(kFirstPid) {
  entries_.push_back({kInitId, kForeign, nullptr, 0, 0});
  listed_[1] = kInitId;
  const Id runner = start(kInitId, kLeadsSession, 0, {"/usr/bin/runner"});
  start(runner, kCaller, 0, {"/usr/bin/caller"});
}

Decoy& Table::decoy(Id id) {
  if (id == kInitId) throw std::invalid_argument("pid 1 is no decoy");
  return *entry(id).decoy;
}

Id Table::start(Id parent, int traits, Id former, std::vector<std::string> argv) {
  if (phaseOf(entry(parent).decoy) != kRunning) return -ESRCH;
  sandbox::DecoySpec spec = specOf(traits, std::move(argv));
  spec.parent = entry(parent).decoy;
  if (former != 0) {
    spec.pid = decoy(former).pid();
    sandbox::awaitTickAfter(entry(former).startedNs);
  }
  // A fork at a chosen number may have moved the counter.
  containment_.setNextPid(nextPid_);
  Decoy* started;
  try {
    started = &decoys_.start(spec);
  } catch (const std::system_error& error) {
    if (error.code().value() != EEXIST && error.code().value() != EAGAIN) throw;
    return -error.code().value();
  }
  if (former == 0) nextPid_ = started->pid() + 1;
  pid_t thread = 0;
  if (traits & kMainThreadGone) {
    containment_.setNextPid(nextPid_);
    started->endMainThread();
    thread = workingThread(started->pid());
    nextPid_ = thread + 1;
  }
  const Id id = static_cast<Id>(entries_.size()) + 1;
  entries_.push_back({id, traits, started, sandbox::bootTimeNs(), thread});
  return listed_[started->pid()] = id;
}

void Table::exec(Id id, std::vector<std::string> argv) {
  decoys_.exec(decoy(id), specOf(entry(id).traits, std::move(argv)));
}

void Table::surviveTerm(Id id) {
  entry(id).traits |= kSurvivesTerm;
  decoy(id).ignoreTerm();
}

void Table::stop(Id id) { decoy(id).stop(); }

void Table::exit(Id id, int code) {
  decoy(id).exit(code);
  settle();
}

void Table::wrapPids() { nextPid_ = std::stoi(sandbox::readFile("/proc/sys/kernel/pid_max")); }

std::vector<int> Table::describe(Id id) {
  const Decoy* it = entry(id).decoy;
  return {it ? it->pid() : 1, phaseOf(it), it ? it->waitStatus().value_or(0) : 0};
}

Decoy* Table::parentOf(pid_t pid) {
  return entry(listed_.at(std::stoi(sandbox::statFields(pid).at(kParentField)))).decoy;
}

bool Table::release(Entry& zombie) {
  Decoy& it = *zombie.decoy;
  it.setParent(parentOf(it.pid()));
  return it.reap() && listed_.erase(it.pid()) > 0;
}

int Table::reap(Id id) {
  if (phaseOf(&decoy(id)) != kZombie) return -ESRCH;
  return parentOf(decoy(id).pid()) != &decoy(kCallerId) && release(entry(id)) ? 0 : -EAGAIN;
}

int Table::wait(pid_t pid, bool keep) {
  const auto found = listed_.find(pid);
  if (pid == 1 || found == listed_.end() || parentOf(pid) != &decoy(kCallerId)) return -ECHILD;
  Entry& child = entry(found->second);
  if (!child.decoy->waitStatus()) return -EAGAIN;
  if (!keep) release(child);
  return *child.decoy->waitStatus();
}

void Table::settle() {
  // An exit can orphan a group, whose members the kernel then signals.
  for (bool anyEnded = true; std::exchange(anyEnded, false);) {
    for (const auto& [pid, id] : listed_) {
      if (id == kInitId || decoy(id).waitStatus()) continue;
      std::vector<int> signals = decoy(id).settle();
      if (id == kCallerId && withheld_ != 0) signals.push_back(std::exchange(withheld_, 0));
      for (const int signal : signals) {
        // CHLD merges with those that the kernel sends, so no count of it would mean anything.
        if (signal != SIGCHLD) receipts_.insert(receipts_.end(), {id, signal});
      }
      anyEnded = anyEnded || decoy(id).waitStatus();
    }
  }
  for (const auto& [pid, id] : std::map(listed_)) {
    if (id == kInitId || !decoy(id).waitStatus()) continue;
    if (entry(id).thread != 0) awaitFree(std::exchange(entry(id).thread, 0));
    if (!(entry(id).traits & kUnreaped)) reap(id);
  }
}

// A last thread gives up its number a moment after its process is seen to end. Only taking the
// number shows that it has.
void Table::awaitFree(pid_t number) {
  for (;; usleep(kLookAgainUs)) {
    try {
      if (containment_.forkAt(number) == 0) _exit(0);
      waitpid(number, nullptr, 0);
      return;
    } catch (const std::system_error& error) {
      if (error.code().value() != EEXIST) throw;
    }
  }
}

Handle Table::openPidfd(pid_t pid) {
  const int pidfd = processes::openPidfd(pid);
  if (pidfd < 0) return pidfd;
  return references_.add(std::make_shared<Reference>(Reference{Fd(pidfd), listed_.at(pid)}));
}

Handle Table::openFile(const std::string& path) {
  const int file = resultOf(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file < 0) return file;
  return references_.add(std::make_shared<Reference>(Reference{Fd(file), 0}));
}

int Table::descriptorOf(Handle handle) const {
  const auto reference = references_.find(handle);
  return reference ? reference->descriptor.get() : -1;
}

int Table::close(Handle handle) {
  if (descriptorOf(handle) < 0) return -EBADF;
  references_.erase(handle);
  return 0;
}

}  // namespace stuntrig::processes
