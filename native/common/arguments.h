// Checked conversions from JavaScript values. Each throws a TypeError rather than guess.
#pragma once

#include <napi.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "common/handle_table.h"

namespace stuntrig {

inline bool isSafeInteger(Napi::Value value) {
  constexpr double kMaxSafeInteger = 9007199254740991.0;
  if (!value.IsNumber()) return false;
  const double number = value.As<Napi::Number>().DoubleValue();
  return std::abs(number) <= kMaxSafeInteger && number == std::trunc(number);
}

inline std::int64_t toInteger(Napi::Value value) {
  if (!isSafeInteger(value)) throw Napi::TypeError::New(value.Env(), "expected an integer");
  return value.As<Napi::Number>().Int64Value();
}

// Anything that is no integer becomes a handle that no table holds.
inline Handle toHandle(Napi::Value value) { return isSafeInteger(value) ? toInteger(value) : -1; }

inline std::string toText(Napi::Value value) {
  if (!value.IsString()) throw Napi::TypeError::New(value.Env(), "expected a string");
  std::string text = value.As<Napi::String>();
  if (text.find('\0') != std::string::npos) {
    throw Napi::TypeError::New(value.Env(), "expected a string without NUL");
  }
  return text;
}

inline Napi::Uint8Array toView(Napi::Value value) {
  if (!value.IsTypedArray() || value.As<Napi::TypedArray>().TypedArrayType() != napi_uint8_array) {
    throw Napi::TypeError::New(value.Env(), "expected a Uint8Array");
  }
  return value.As<Napi::Uint8Array>();
}

inline std::string toBytes(Napi::Value value) {
  const Napi::Uint8Array view = toView(value);
  return {view.Data(), view.Data() + view.ElementLength()};
}

inline Napi::Uint8Array fromBytes(Napi::Env env, const std::string& bytes) {
  auto view = Napi::Uint8Array::New(env, bytes.size());
  std::copy(bytes.begin(), bytes.end(), view.Data());
  return view;
}

template <typename Convert>
auto toVector(Napi::Value value, Convert convert) {
  if (!value.IsArray()) throw Napi::TypeError::New(value.Env(), "expected an array");
  const auto array = value.As<Napi::Array>();
  std::vector<decltype(convert(value))> items;
  for (std::uint32_t i = 0, n = array.Length(); i < n; ++i) items.push_back(convert(array.Get(i)));
  return items;
}

template <typename T, typename Convert>
Napi::Array fromVector(Napi::Env env, const std::vector<T>& items, Convert convert) {
  auto array = Napi::Array::New(env, items.size());
  for (std::uint32_t i = 0; i < items.size(); ++i) array.Set(i, convert(items[i]));
  return array;
}

}  // namespace stuntrig
