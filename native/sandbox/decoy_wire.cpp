#include "sandbox/decoy_wire.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

namespace stuntrig::sandbox::wire {
namespace {

struct Envelope {
  explicit Envelope(Message& message) : body{&message, sizeof message} {
    header.msg_iov = &body;
    header.msg_iovlen = 1;
    header.msg_control = control;
    header.msg_controllen = sizeof control;
  }

  iovec body;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
  msghdr header{};
};

// Returns only on failure.
void launch(int file, size_t argumentCount) {
  const auto size = static_cast<size_t>(lseek(file, 0, SEEK_END));
  void* mapped = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  auto** strings = static_cast<char**>(calloc(size + 2, sizeof(char*)));
  if (mapped == MAP_FAILED || !strings) return;
  char* const text = static_cast<char*>(mapped);
  size_t count = 0;
  for (char* each = text; each < text + size; each += std::strlen(each) + 1) {
    strings[count++] = each;
    if (count == 1 + argumentCount) count++;  // the null that ends the arguments
  }
  execve(strings[0], strings + 1, strings + argumentCount + 2);
}

}  // namespace

bool send(int channel, Message message, int descriptor) {
  Envelope envelope(message);
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof descriptor);
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  if (descriptor < 0) envelope.header.msg_controllen = 0;
  return TEMP_FAILURE_RETRY(sendmsg(channel, &envelope.header, MSG_NOSIGNAL)) > 0;
}

bool receive(int channel, Message& message, int& descriptor) {
  Envelope envelope(message);
  descriptor = -1;
  ssize_t size;
  // A peer that died with a request unread gives ECONNRESET once, ahead of what it had sent.
  do {
    size = recvmsg(channel, &envelope.header, MSG_CMSG_CLOEXEC);
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  if (size <= 0) return false;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
    std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
  }
  return true;
}

void awaitLaunch(int channel) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);

  dup2(channel, kChannel);
  fcntl(kChannel, F_SETFD, 0);
  const int null = open("/dev/null", O_RDWR);
  for (int standard = 0; standard < kChannel; standard++) dup2(null, standard);
  syscall(SYS_close_range, kChannel + 1, ~0U, 0);

  Message message{};
  int file;
  if (receive(kChannel, message, file)) {
    launch(file, static_cast<size_t>(message.value));
    send(kChannel, {Kind::kDone, -errno});
  }
  _exit(127);
}

}  // namespace stuntrig::sandbox::wire
