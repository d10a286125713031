#include "processes/link.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <stdexcept>

#include "processes/protocol.h"

namespace stuntrig::processes {
namespace {

constexpr int kReplyLimitMs = 60'000;

class FileActions {
 public:
  FileActions() { posix_spawn_file_actions_init(&actions_); }
  FileActions(const FileActions&) = delete;
  FileActions& operator=(const FileActions&) = delete;
  ~FileActions() { posix_spawn_file_actions_destroy(&actions_); }

  posix_spawn_file_actions_t* get() { return &actions_; }

 private:
  posix_spawn_file_actions_t actions_;
};

}  // namespace

Link::Link(const std::string& executable) : buffer_(kMessageLimitBytes, '\0') {
  int ends[2];
  sandbox::check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), "socketpair");
  channel_ = Fd(ends[0]);
  const Fd theirs(ends[1]);
  FileActions actions;
  posix_spawn_file_actions_adddup2(actions.get(), theirs.get(), kChannel);
  // It is pid 1, so this is what the code under test sees there.
  char name[] = "/sbin/init";
  char* const argv[] = {name, nullptr};
  const int error =
      posix_spawn(&helper_, executable.c_str(), actions.get(), nullptr, argv, environ);
  if (error != 0) throw std::system_error(error, std::generic_category(), "start " + executable);
}

// The helper exits at the end of its channel, and only once its namespace is empty.
Link::~Link() {
  channel_ = Fd();
  if (isStuck_) kill(helper_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(helper_, nullptr, 0));
}

std::string Link::ask(const std::string& request) {
  if (request.size() > kMessageLimitBytes) throw std::length_error("the request is too long");
  // If this fails the helper has exited, and what it said first is still to be read.
  TEMP_FAILURE_RETRY(send(channel_.get(), request.data(), request.size(), MSG_NOSIGNAL));
  pollfd reply{channel_.get(), POLLIN, 0};
  isStuck_ = isStuck_ || TEMP_FAILURE_RETRY(poll(&reply, 1, kReplyLimitMs)) <= 0;
  if (isStuck_) throw std::runtime_error("stuntrig-processes does not answer");
  ssize_t size;
  // A peer that died with a request unread gives ECONNRESET once, ahead of what it had sent.
  do {
    size = recv(channel_.get(), buffer_.data(), buffer_.size(), 0);
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  if (size <= 0) throw std::runtime_error("stuntrig-processes has died");
  return buffer_.substr(0, static_cast<size_t>(size));
}

}  // namespace stuntrig::processes
