// Between the values of harness/backends/transfer/engine.ts and the adapter's own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "common/arguments.h"
#include "transfer/agent.h"

namespace stuntrig::transfer {

// By NIXL's number for each.
inline constexpr std::array<const char*, 5> kMemTypeNames = {"DRAM", "VRAM", "BLOCK", "OBJ",
                                                             "FILE"};

inline std::size_t toSize(Napi::Value value) {
  const std::int64_t size = toInteger(value);
  if (size < 0) throw Napi::TypeError::New(value.Env(), "expected no negative number");
  return static_cast<std::size_t>(size);
}

inline Napi::Float64Array toWords(Napi::Value value) {
  if (!value.IsTypedArray() ||
      value.As<Napi::TypedArray>().TypedArrayType() != napi_float64_array) {
    throw Napi::TypeError::New(value.Env(), "expected a Float64Array");
  }
  return value.As<Napi::Float64Array>();
}

inline int toMemType(Napi::Value value) {
  const std::string name = toText(value);
  for (const int type : {kDram, kVram, kFile}) {
    if (name == kMemTypeNames[static_cast<std::size_t>(type)]) return type;
  }
  throw Napi::TypeError::New(value.Env(), "expected a type of memory");
}

// From a `DescList`.
inline Ranges toRanges(Napi::Value value) {
  constexpr double kMaxSafeInteger = 9007199254740991.0;
  if (!value.IsObject()) throw Napi::TypeError::New(value.Env(), "expected a list");
  const int type = toMemType(value.ToObject().Get("memType"));
  const Napi::Float64Array rows = toWords(value.ToObject().Get("rows"));
  const auto word = [&, data = rows.Data()](std::size_t at) {
    if (data[at] >= 0 && data[at] <= kMaxSafeInteger) return static_cast<std::size_t>(data[at]);
    throw Napi::TypeError::New(value.Env(), "expected whole numbers");
  };
  Ranges ranges;
  ranges.reserve(rows.ElementLength() / 3);
  for (std::size_t at = 0; at + 3 <= rows.ElementLength(); at += 3) {
    ranges.push_back({word(at), word(at + 1), type, word(at + 2)});
  }
  return ranges;
}

// An index that an int cannot hold is out of range in any list, and so is -1.
inline int toIndex(double index) {
  return index >= 0 && index <= std::numeric_limits<int>::max() ? static_cast<int>(index) : -1;
}

inline std::vector<int> toIndices(Napi::Value value) {
  const Napi::Float64Array words = toWords(value);
  std::vector<int> indices(words.ElementLength());
  for (std::size_t at = 0; at < indices.size(); ++at) indices[at] = toIndex(words[at]);
  return indices;
}

inline Operation toOperation(Napi::Value value) {
  const std::string name = toText(value);
  if (name == "read") return Operation::kRead;
  if (name == "write") return Operation::kWrite;
  throw Napi::TypeError::New(value.Env(), "expected \"read\" or \"write\"");
}

inline Message toMessage(Napi::Value value) {
  return value.IsUndefined() ? Message() : toBytes(value);
}

inline Plugins toPlugins(Napi::Value value) {
  return value.IsUndefined() ? Plugins() : toVector(value, toText);
}

inline Variables toVariables(Napi::Value value) {
  Variables variables;
  const Napi::Object object = value.ToObject();
  for (const std::string& name : toVector(object.GetPropertyNames(), toText)) {
    const Napi::Value text = object.Get(name);
    variables[name] = text.IsUndefined() ? Variables::mapped_type() : toText(text);
  }
  return variables;
}

inline Params toParams(Napi::Value value) {
  Params params;
  if (value.IsUndefined()) return params;
  for (const auto& [name, text] : toVariables(value)) params[name] = text.value_or("");
  return params;
}

inline Napi::Value fromParams(Napi::Env env, const Params& params) {
  auto object = Napi::Object::New(env);
  for (const auto& [name, text] : params) object[name] = text;
  return object;
}

inline Napi::Value fromInfo(Napi::Env env, const PluginInfo& info) {
  auto object = Napi::Object::New(env);
  object["params"] = fromParams(env, info.params);
  object["memTypes"] = fromVector(env, info.memTypes, [&](int type) {
    return Napi::String::New(env, kMemTypeNames.at(static_cast<std::size_t>(type)));
  });
  return object;
}

inline Napi::Value fromTelemetry(Napi::Env env, const Telemetry& telemetry) {
  auto object = Napi::Object::New(env);
  std::size_t at = 0;
  for (const char* name :
       {"startTimeUs", "postDurationUs", "xferDurationUs", "totalBytes", "descCount"}) {
    object[name] = static_cast<double>(telemetry[at++]);
  }
  return object;
}

}  // namespace stuntrig::transfer
