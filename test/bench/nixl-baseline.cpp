// The baseline of nixl.ts: two agents in one process, with nothing between the loop and NIXL's C
// API. Usage: nixl-baseline LIBRARY SIZE_BYTES ENGINE_CONFIG. For each input line "REQUESTS POSTS"
// it makes that many requests, posts each that often, and prints the seconds that all of it took.
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include "transfer/nixl.h"

namespace {

using stuntrig::transfer::kInProgress;
using stuntrig::transfer::Nixl;
using stuntrig::transfer::Status;

constexpr int kDram = 0;
constexpr int kWrite = 1;
constexpr std::size_t kPageBytes = 4096;

Status check(Status status) {
  if (status >= 0) return status;
  std::cerr << "NIXL failed with status " << status << '\n';
  std::_Exit(EXIT_FAILURE);
}

// nixl.ts says why.
char* midPage(std::size_t size) {
  return static_cast<char*>(std::aligned_alloc(kPageBytes, size + kPageBytes)) + kPageBytes / 2;
}

// It lives as long as the process, so it frees nothing.
struct Party {
  Party(const Nixl& nixl, const char* name, std::size_t size, char fill, const char* ucx)
      : bytes(std::memset(midPage(size), fill, size)) {
    const auto address = reinterpret_cast<std::uintptr_t>(bytes);
    void* params = nullptr;
    void* backend = nullptr;
    void* registration = nullptr;
    check(nixl.createAgent(name, stuntrig::transfer::kAgentConfig, &agent));
    check(nixl.createParams(&params));
    check(nixl.addParam(params, "engine_config", ucx));
    check(nixl.createBackend(agent, "UCX", params, &backend));
    check(nixl.createRegList(kDram, &registration));
    check(nixl.addRegDesc(registration, address, size, 0, nullptr, 0));
    check(nixl.registerMem(agent, registration, nullptr));
    check(nixl.createXferList(kDram, &descs));
    check(nixl.addXferDesc(descs, address, size, 0));
    check(nixl.createNotifMap(&notifs));
  }

  void* bytes;
  void* agent = nullptr;
  void* descs = nullptr;
  void* notifs = nullptr;
};

void transfer(const Nixl& nixl, const Party& from, const Party& to, int posts) {
  void* request = nullptr;
  check(nixl.createRequest(from.agent, kWrite, from.descs, to.descs, "b", &request, nullptr));
  while (posts-- > 0) {
    Status status = check(nixl.postRequest(from.agent, request, nullptr));
    while (status == kInProgress) {
      check(nixl.getNotifs(to.agent, to.notifs, nullptr));
      status = check(nixl.requestStatus(from.agent, request));
    }
  }
  check(nixl.releaseRequest(from.agent, request));
  check(nixl.destroyRequest(request));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return EXIT_FAILURE;
  const auto library = Nixl::open(argv[1], {});
  const Nixl& nixl = *library;
  const std::size_t size = std::stoul(argv[2]);
  const Party a(nixl, "a", size, 1, argv[3]);
  const Party b(nixl, "b", size, 0, argv[3]);
  void* metadata = nullptr;
  std::size_t metadataSize = 0;
  char* peer = nullptr;
  check(nixl.getLocalMD(b.agent, &metadata, &metadataSize));
  check(nixl.loadRemoteMD(a.agent, metadata, metadataSize, &peer));

  for (int requests = 0, posts = 0; std::cin >> requests >> posts;) {
    const auto start = std::chrono::steady_clock::now();
    while (requests-- > 0) transfer(nixl, a, b, posts);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::cout << elapsed.count() << std::endl;
  }
  std::_Exit(std::memcmp(a.bytes, b.bytes, size) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}
