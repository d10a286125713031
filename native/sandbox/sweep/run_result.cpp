#include "sandbox/sweep/run_result.h"

#include <sys/wait.h>

#include <cstdio>
#include <utility>

#include "sandbox/sweep/calls.h"

namespace stuntrig::sandbox {
namespace {

// Other bytes go as they are: the reader replaces those that are not UTF-8.
std::string quote(const std::string& text) {
  std::string json = "\"";
  for (const char byte : text) {
    if (static_cast<unsigned char>(byte) >= ' ' && byte != '"' && byte != '\\') {
      json += byte;
      continue;
    }
    char escaped[8];
    std::snprintf(escaped, sizeof escaped, "\\u%04x", static_cast<unsigned char>(byte));
    json += escaped;
  }
  return json + '"';
}

std::string object(std::initializer_list<std::pair<const char*, std::string>> fields) {
  std::string json;
  for (const auto& [key, value] : fields) json += "," + quote(key) + ":" + value;
  return "{" + json.substr(1) + "}";
}

template <typename Item, typename Write>
std::string array(const std::vector<Item>& items, Write write) {
  std::string json;
  for (const Item& item : items) json += (json.empty() ? "" : ",") + write(item);
  return "[" + json + "]";
}

std::string flag(bool value) { return value ? "true" : "false"; }

std::string pointJson(const Point& point) {
  return object({{"id", quote(point.id)}, {"call", quote(point.call)}});
}

std::string receiptJson(const Receipt& receipt) {
  return object({{"to", quote(receipt.to)},
                 {"signal", quote(receipt.signal)},
                 {"isLastInstant", flag(receipt.isLastInstant)},
                 {"followsCheck", flag(receipt.followsCheck)}});
}

std::string exitJson(std::optional<int> status) {
  if (!status) return "null";
  return WIFEXITED(*status) ? std::to_string(WEXITSTATUS(*status))
                            : quote(signalName(WTERMSIG(*status)));
}

}  // namespace

std::string toJson(const RunResult& result) {
  return object({
      {"points", array(result.points, pointJson)},
      {"omitted", std::to_string(result.omitted)},
      {"reuse", quote(result.reuse)},
      {"readBystander", flag(result.readBystander)},
      {"receipts", array(result.receipts, receiptJson)},
      {"survivors", array(result.survivors, quote)},
      {"limit", result.limit.empty() ? "null" : quote(result.limit)},
      {"exit", exitJson(result.waitStatus)},
      {"output", quote(result.output)},
      {"skippedMs", std::to_string(result.skippedMs)},
  });
}

}  // namespace stuntrig::sandbox
