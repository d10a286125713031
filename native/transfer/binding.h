#pragma once

#include <napi.h>

namespace stuntrig::transfer {

// The class that implements `Driver` of harness/backends/transfer/driver.ts on real NIXL.
Napi::Function defineDriver(Napi::Env env);

}  // namespace stuntrig::transfer
