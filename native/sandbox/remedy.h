#pragma once

#include <string>
#include <system_error>

namespace stuntrig::sandbox {

// Says why the kernel refused a step of making the sandbox, and how to allow it.
std::string explainRefusal(const std::system_error& error);

}  // namespace stuntrig::sandbox
