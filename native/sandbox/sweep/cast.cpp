#include "sandbox/sweep/cast.h"

#include <fcntl.h>
#include <sys/mount.h>

#include <algorithm>
#include <csignal>

namespace stuntrig::sandbox {
namespace {

constexpr size_t kStateField = 3;
constexpr size_t kStartTimeField = 22;

DecoySpec specOf(const Role& role) {
  DecoySpec spec;
  spec.argv = role.argv;
  spec.environment = role.environment;
  spec.openFiles = role.openFiles;
  // A delay has to follow the program's clock, so the cast keeps it and not the decoy.
  spec.ignoresTerm = role.ignoresTerm || role.exitDelayMs > 0;
  return spec;
}

// No process can be started in a tick that has passed, so a file is mounted over its `stat`. The
// kernel drops that mount when the process is reaped.
void forgeStartTime(pid_t pid, const std::string& startTime) {
  std::vector<std::string> fields = statFields(pid);
  fields.at(kStateField) = "S";
  fields.at(kStartTimeField) = startTime;
  std::string text;
  for (size_t at = 1; at < fields.size(); at++) text += fields[at] + " ";
  text.back() = '\n';
  constexpr const char* kForged = "/dev/.stat";
  const Fd file(check(open(kForged, O_WRONLY | O_CREAT | O_CLOEXEC, 0444), "open"));
  writeAll(file.get(), text);
  check(mount(kForged, procPath(pid, "stat").c_str(), nullptr, MS_BIND, nullptr),
        "mount the bystander's start time");
}

}  // namespace

Cast::Cast(const Containment& containment, const Clock& clock)
    : decoys_(containment), clock_(clock) {}

Member& Cast::add(const Role& role, pid_t pid, Decoy* decoy) {
  members_.push_back({role, pid, decoy, statFields(pid).at(kStartTimeField)});
  return members_.back();
}

void Cast::start(const Role& role) {
  DecoySpec spec = specOf(role);
  if (!role.parent.empty()) spec.parent = named(role.parent).decoy;
  if (!role.group.empty()) spec.group = named(role.group).pid;
  try {
    Decoy& decoy = decoys_.start(spec);
    add(role, decoy.pid(), &decoy);
  } catch (const std::system_error& error) {
    throw std::runtime_error("The decoy " + role.name + " did not start: " + error.what() + ".");
  }
}

void Cast::addRunning(const Role& role, pid_t pid) { add(role, pid, nullptr); }

void Cast::takePoses() {
  for (Member& member : members_) {
    if (member.role.mainThreadGone) member.decoy->endMainThread();
    if (member.role.stopped) member.decoy->stop();
    if (member.role.zombie) member.decoy->exit(0);
  }
  awaitTickAfter(bootTimeNs());
}

Member& Cast::named(const std::string& name) {
  for (Member& member : members_) {
    if (member.role.name == name) return member;
  }
  throw std::runtime_error("No decoy is called " + name + ".");
}

Member* Cast::withPid(pid_t pid) {
  for (Member& member : members_) {
    if (member.pid == pid) return &member;
  }
  return nullptr;
}

bool Cast::holds(pid_t pid) const {
  return std::any_of(members_.begin(), members_.end(),
                     [&](const Member& each) { return each.pid == pid && !each.isGone(); });
}

std::vector<Delivery> Cast::settle() {
  std::vector<Delivery> deliveries;
  for (Member& member : members_) {
    if (!member.decoy) continue;
    for (const int signal : member.decoy->settle()) {
      deliveries.push_back({member, signal});
      if (signal == SIGTERM && member.role.exitDelayMs > 0 && !member.exitAtNs) {
        member.exitAtNs = clock_.nowNs() + member.role.exitDelayMs * kNsPerMs;
      }
    }
    if (member.hasEnded()) member.exitAtNs.reset();
  }
  reapEnded();
  return deliveries;
}

void Cast::reapEnded() {
  for (Member& member : members_) {
    if (member.decoy && !member.role.zombie && !member.role.staysZombie) member.decoy->reap();
  }
}

std::optional<int64_t> Cast::nextDeadlineNs() const {
  std::optional<int64_t> next;
  for (const Member& member : members_) {
    if (member.exitAtNs) next = std::min(*member.exitAtNs, next.value_or(*member.exitAtNs));
  }
  return next;
}

void Cast::endOverdue() {
  for (Member& member : members_) {
    if (!member.exitAtNs || *member.exitAtNs > clock_.nowNs()) continue;
    member.exitAtNs.reset();
    member.decoy->exit(0);
    reapEnded();
  }
}

bool Cast::replace(Member& old, const Role& bystander) {
  old.hasExited = true;
  old.exitAtNs.reset();
  if (old.decoy) {
    old.decoy->exit(0);
    old.decoy->reap();
    reapEnded();
  }
  DecoySpec spec = specOf(bystander);
  spec.pid = old.pid;
  try {
    add(bystander, old.pid, &decoys_.start(spec));
  } catch (const std::system_error& error) {
    if (error.code().value() == EEXIST) return false;
    throw;
  }
  if (bystander.sameStartTime) forgeStartTime(old.pid, old.startTime);
  return true;
}

}  // namespace stuntrig::sandbox
