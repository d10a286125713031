// The addon's entry point. Each backend adds one export.
#include <napi.h>

#include "transfer/binding.h"

namespace {

Napi::Object init(Napi::Env env, Napi::Object exports) {
  exports["TransferDriver"] = stuntrig::transfer::defineDriver(env);
  return exports;
}

}  // namespace

NODE_API_MODULE(stuntrig, init)
