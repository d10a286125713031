// One run of a sweep, as harness/tools/sweep/run-config.ts writes it. That side has checked every
// value.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stuntrig::sandbox {

struct DecoyTraits {
  std::string name;
  std::vector<std::string> argv;
  std::vector<std::string> environment;
  std::vector<std::string> openFiles;
  std::string parent;
  std::string group;
  // For one that really runs its argv: the text that it prints once it has started.
  std::string ready;
  int64_t exitDelayMs = 0;
  bool run = false;
  bool ignoresTerm = false;
  bool zombie = false;
  bool staysZombie = false;
  bool stopped = false;
  bool otherUser = false;
  bool mainThreadGone = false;
  bool sameStartTime = false;
};

struct RunConfig {
  std::vector<std::string> command;
  std::vector<std::string> readable;
  // In the order of their pids, so each parent comes before its children.
  std::vector<DecoyTraits> decoys;
  DecoyTraits bystander;
  std::string recycle;
  // Where to reissue the pid. Empty: nowhere.
  std::string point;
  bool skipSleeps = false;
  int64_t repeats = 0;
  int64_t limitMs = 0;
  int64_t limitSleeps = 0;
  int64_t limitPoints = 0;
  int64_t limitThreads = 0;
  int64_t limitMemoryMb = 0;
};

// Reads NUL-terminated keys and values. The keys after `decoy` or `bystander` describe that
// process.
RunConfig parseConfig(std::string_view text);

}  // namespace stuntrig::sandbox
