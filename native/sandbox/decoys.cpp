#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <climits>
#include <filesystem>

#include "sandbox/decoy.h"

namespace stuntrig::sandbox {
namespace {

namespace fs = std::filesystem;
using wire::Kind;

// Not in /tmp or /dev/shm, which cleanup scripts empty.
constexpr const char* kFolder = "/dev/.decoys";
constexpr const char* kExecutable = "/dev/.decoy";

// The kernel takes `comm` and `exe` from the executed file's name, so each name gets a hard link.
std::string executableNamed(const std::string& argv0) {
  std::string name = argv0.substr(argv0.rfind('/') + 1, NAME_MAX);
  if (name.empty() || name == "." || name == "..") name = "decoy";
  const std::string path = std::string(kFolder) + "/" + name;
  if (link(kExecutable, path.c_str()) < 0 && errno != EEXIST) check(-1, "link " + path);
  return path;
}

Fd launchFile(const DecoySpec& spec) {
  std::string text = executableNamed(spec.argv.at(0)) + '\0';
  for (const std::string& each : spec.argv) text += each + '\0';
  for (const std::string& each : spec.environment) text += each + '\0';
  Fd file(check(memfd_create("launch", MFD_CLOEXEC), "memfd_create"));
  writeAll(file.get(), text);
  return file;
}

}  // namespace

Decoys::Decoys(const Containment& containment) : containment_(containment) {
  fs::create_directory(kFolder);
  fs::copy_file(ownFolder() + "/stuntrig-decoy", kExecutable, fs::copy_options::skip_existing);
}

// A decoy has no capabilities, or programs could not read its `exe` and `environ`. So it cannot
// choose its child's number, and the kernel's counter is moved instead.
pid_t Decoys::forkUnder(Decoy& parent, pid_t pid, const Fd& channel) {
  if (pid != 0) containment_.setNextPid(pid);
  const auto child =
      static_cast<pid_t>(parent.demand({Kind::kSpawn, 0}, "fork in a decoy", channel.get()));
  if (pid == 0 || child == pid) return child;
  Decoy stray(child, &parent, Fd());
  kill(child, SIGKILL);
  stray.exit(0);
  stray.reap();
  throw std::system_error(EEXIST, std::generic_category(), "fork on pid " + std::to_string(pid));
}

void Decoys::launch(Decoy& decoy, const DecoySpec& spec) {
  const auto argumentCount = static_cast<int64_t>(spec.argv.size());
  decoy.demand({Kind::kLaunch, argumentCount}, "start a decoy", launchFile(spec).get());
  if (spec.ignoresAll) decoy.demand({Kind::kIgnoreAll, 0}, "ignore signals");
  if (spec.ignoresTerm) decoy.ignoreTerm();
  if (spec.termDelayMs > 0) decoy.demand({Kind::kDelayTerm, spec.termDelayMs}, "delay TERM");
  if (spec.memoryBytes > 0) decoy.demand({Kind::kHoldMemory, spec.memoryBytes}, "hold memory");
  for (const std::string& path : spec.openFiles) {
    const int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC;
    const Fd file(check(open(path.c_str(), flags), "open " + path));
    decoy.demand({Kind::kHoldFile, 0}, "hold " + path, file.get());
  }
}

void Decoys::exec(Decoy& decoy, const DecoySpec& spec) {
  decoy.demand({Kind::kExec, 0}, "exec in a decoy");
  launch(decoy, spec);
}

Decoy& Decoys::start(const DecoySpec& spec) {
  int ends[2];
  check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), "socketpair");
  Fd ours(ends[0]);
  Fd theirs(ends[1]);
  const pid_t pid =
      spec.parent ? forkUnder(*spec.parent, spec.pid, theirs) : containment_.forkAt(spec.pid);
  if (pid == 0) {
    [&]() noexcept { dropPrivileges(); }();
    wire::awaitLaunch(theirs.get());
  }
  theirs = Fd();

  Decoy& decoy = decoys_.emplace_back(pid, spec.parent, std::move(ours));
  try {
    launch(decoy, spec);
    if (spec.leadsSession) decoy.demand({Kind::kLeadSession, 0}, "start a decoy's session");
    if (spec.group >= 0) decoy.demand({Kind::kJoinGroup, spec.group}, "put a decoy in its group");
    if (spec.adoptsOrphans) decoy.demand({Kind::kAdoptOrphans, 0}, "make a decoy a subreaper");
  } catch (const std::system_error&) {
    decoy.exit(1);
    decoy.reap();
    throw;
  }
  return decoy;
}

}  // namespace stuntrig::sandbox
