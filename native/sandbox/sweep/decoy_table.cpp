#include "sandbox/sweep/decoy_table.h"

#include <fcntl.h>
#include <sys/mount.h>

#include <algorithm>
#include <csignal>

namespace stuntrig::sandbox {
namespace {

constexpr size_t kStateField = 3;
constexpr size_t kStartTimeField = 22;

DecoySpec specOf(const DecoyTraits& traits) {
  DecoySpec spec;
  spec.argv = traits.argv;
  spec.environment = traits.environment;
  spec.openFiles = traits.openFiles;
  // A delay has to follow the program's clock, so the table keeps it and not the decoy.
  spec.ignoresTerm = traits.ignoresTerm || traits.exitDelayMs > 0;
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

DecoyTable::DecoyTable(const Containment& containment, const Clock& clock)
    : processes_(containment), clock_(clock) {}

DecoyRecord& DecoyTable::add(const DecoyTraits& traits, pid_t pid, Decoy* decoy) {
  entries_.push_back({traits, pid, decoy, statFields(pid).at(kStartTimeField)});
  return entries_.back();
}

void DecoyTable::start(const DecoyTraits& traits) {
  DecoySpec spec = specOf(traits);
  if (!traits.parent.empty()) spec.parent = named(traits.parent).decoy;
  if (!traits.group.empty()) spec.group = named(traits.group).pid;
  try {
    Decoy& decoy = processes_.start(spec);
    add(traits, decoy.pid(), &decoy);
  } catch (const std::system_error& error) {
    throw std::runtime_error("The decoy " + traits.name + " did not start: " + error.what() + ".");
  }
}

void DecoyTable::addRunning(const DecoyTraits& traits, pid_t pid) { add(traits, pid, nullptr); }

void DecoyTable::applyStates() {
  for (DecoyRecord& entry : entries_) {
    if (entry.traits.mainThreadGone) entry.decoy->endMainThread();
    if (entry.traits.stopped) entry.decoy->stop();
    if (entry.traits.zombie) entry.decoy->exit(0);
  }
  awaitTickAfter(bootTimeNs());
}

DecoyRecord& DecoyTable::named(const std::string& name) {
  for (DecoyRecord& entry : entries_) {
    if (entry.traits.name == name) return entry;
  }
  throw std::runtime_error("No decoy is called " + name + ".");
}

DecoyRecord* DecoyTable::withPid(pid_t pid) {
  for (DecoyRecord& entry : entries_) {
    if (entry.pid == pid) return &entry;
  }
  return nullptr;
}

bool DecoyTable::holds(pid_t pid) const {
  return std::any_of(entries_.begin(), entries_.end(),
                     [&](const DecoyRecord& each) { return each.pid == pid && !each.isGone(); });
}

std::vector<Delivery> DecoyTable::settle() {
  std::vector<Delivery> deliveries;
  for (DecoyRecord& entry : entries_) {
    if (!entry.decoy) continue;
    for (const int signal : entry.decoy->settle()) {
      deliveries.push_back({entry, signal});
      if (signal == SIGTERM && entry.traits.exitDelayMs > 0 && !entry.exitAtNs) {
        entry.exitAtNs = clock_.nowNs() + entry.traits.exitDelayMs * kNsPerMs;
      }
    }
    if (entry.hasEnded()) entry.exitAtNs.reset();
  }
  reapEnded();
  return deliveries;
}

void DecoyTable::reapEnded() {
  for (DecoyRecord& entry : entries_) {
    if (entry.decoy && !entry.traits.zombie && !entry.traits.staysZombie) entry.decoy->reap();
  }
}

std::optional<int64_t> DecoyTable::nextDeadlineNs() const {
  std::optional<int64_t> next;
  for (const DecoyRecord& entry : entries_) {
    if (entry.exitAtNs) next = std::min(*entry.exitAtNs, next.value_or(*entry.exitAtNs));
  }
  return next;
}

void DecoyTable::endOverdue() {
  for (DecoyRecord& entry : entries_) {
    if (!entry.exitAtNs || *entry.exitAtNs > clock_.nowNs()) continue;
    entry.exitAtNs.reset();
    entry.decoy->exit(0);
    reapEnded();
  }
}

bool DecoyTable::replace(DecoyRecord& old, const DecoyTraits& bystander) {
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
    add(bystander, old.pid, &processes_.start(spec));
  } catch (const std::system_error& error) {
    if (error.code().value() == EEXIST) return false;
    throw;
  }
  if (bystander.sameStartTime) forgeStartTime(old.pid, old.startTime);
  return true;
}

}  // namespace stuntrig::sandbox
