// The result of one run. harness/tools/sweep/supervisor.ts reads it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/sweep/points.h"

namespace stuntrig::sandbox {

struct Receipt {
  std::string to;
  std::string signal;
  // The pid was reissued at the entry to this very call, directly after a read of its identity.
  bool isLastInstant;
  // The program had read the bystander's own identity, with no sleep and no signal to it since.
  bool followsCheck;

  bool operator==(const Receipt& other) const {
    return to == other.to && signal == other.signal && isLastInstant == other.isLastInstant &&
           followsCheck == other.followsCheck;
  }
};

struct RunResult {
  std::vector<Point> points;
  int64_t omitted = 0;
  // "unreached", "done", or "reserved" if the kernel could not have reissued the number there.
  std::string reuse = "unreached";
  // Whether the program read the bystander's identity at all.
  bool readBystander = false;
  // In order, each once.
  std::vector<Receipt> receipts;
  std::vector<std::string> survivors;
  // The limit that stopped the run, if one did.
  std::string limit;
  std::optional<int> waitStatus;
  std::string output;
  int64_t skippedMs = 0;
};

std::string toJson(const RunResult& result);

}  // namespace stuntrig::sandbox
