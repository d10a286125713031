// Names each call by what it means, so that another run can find it though its threads interleave
// differently: `open(/proc/{worker}/cmdline) #2 after SIGTERM` is the second such call since the
// recycled pid was first sent SIGTERM.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace stuntrig::sandbox {

struct Point {
  std::string id;
  std::string call;
};

class Points {
 public:
  // A loop is listed for its first `repeats` turns.
  explicit Points(int64_t repeats) : repeats_(repeats) {}

  // Gives the point's id.
  std::string add(const std::string& call);
  void noteSignalToTarget(const std::string& signal) { phase_ = " after " + signal; }

  const std::vector<Point>& listed() const { return listed_; }
  int64_t omitted() const { return omitted_; }

 private:
  int64_t repeats_;
  std::string phase_;
  std::map<std::string, int64_t> counts_;
  std::vector<Point> listed_;
  int64_t omitted_ = 0;
};

inline std::string Points::add(const std::string& call) {
  const int64_t count = ++counts_[call + phase_];
  const std::string id = call + (count > 1 ? " #" + std::to_string(count) : "") + phase_;
  if (count <= repeats_) {
    listed_.push_back({id, call});
  } else {
    omitted_++;
  }
  return id;
}

}  // namespace stuntrig::sandbox
